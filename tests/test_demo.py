import re
import subprocess
import sysconfig

from tests.support import ROOT


def test_the_demo_is_right_warns_of_nothing_and_writes_only_in_its_folder(tmp_path):
    before, folder = set(tmp_path.rglob("*")), tmp_path / "demo"  # the tests' home and model
    command = [ROOT / "scripts/demo", sysconfig.get_path("scripts"), folder]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ran.stderr == ""
    verdicts = re.findall(r"(?m)^(\w+) +[\d.]+  new/([a-z]+)-", ran.stdout)
    assert verdicts == [("ham", "ham")] * 2 + [("spam", "spam")] * 2
    assert "\nX-Spamnb: spam;" in ran.stdout
    assert {path for path in tmp_path.rglob("*") if folder not in path.parents} == before | {folder}
