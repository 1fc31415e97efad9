import subprocess

from scripts.man_page import page
from tests.pages import OPTION, options_by_command
from tests.support import ROOT, program

PAGE = ROOT / "man" / "spamnb.1"


def test_the_page_says_what_the_help_says():
    assert PAGE.read_text("utf-8") == page(), "man/spamnb.1 is stale; run `make man`"


def test_groff_shows_every_option_as_it_is_typed():
    command = [program("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", PAGE]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert shown.stderr == ""
    assert set().union(*options_by_command().values()) <= set(OPTION.findall(shown.stdout))
    assert "spamnb classify --text 'URGENT: claim your prize'" in shown.stdout
    assert "spamnb sort ~/Maildir" in shown.stdout
