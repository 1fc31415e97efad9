"""The keys of one saved account. msgspec checks them, and is imported only if there is one."""

from typing import Annotated, Literal

import msgspec

Text = Annotated[str, msgspec.Meta(min_length=1)]


class SavedTable(msgspec.Struct, forbid_unknown_fields=True):
    account: Text
    password_command: Text | None = None
    xoauth2: bool = False
    on_login_failure: Text | None = None
    ssl_cert_file: Text | None = None
    settle: Annotated[float, msgspec.Meta(ge=0)] | None = None
    model: Text | None = None
    encoder: Text | None = None
    junk: Text | None = None
    roles: dict[str, Literal["ham", "junk", "sent", "ignore"]] = {}
    file: tuple[str, ...] = ()
    unsure: Text | None = None
    digest: Literal["daily", "weekly", "off"] | None = None
    log_text: bool | None = None  # release 1.2 wrote this, and the next run takes it out
