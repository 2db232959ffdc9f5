import os
import re
import subprocess
import sys

from mtobs_helpers.files import SOURCES


def test_the_readmes_code_prints_what_it_says(capsys):
    readme = (SOURCES / "README.md").read_text(encoding="utf-8")
    code, printed = re.search(
        r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.DOTALL
    ).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_an_installed_copy_carries_the_book_and_runs_a_chapter(tmp_path):
    target = tmp_path / "installed"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        target,
        SOURCES,
    ]
    subprocess.run(pip, check=True)
    carried = target / "mtobs_helpers" / "_sources"
    for folder in ("book", "data", "notebooks"):
        for path in (SOURCES / folder).rglob("*.*"):
            assert (carried / path.relative_to(SOURCES)).exists() or ".ipynb_check" in str(path)

    def run(*arguments):
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}, "text": True}
        return subprocess.check_output([sys.executable, *arguments], **options)

    assert run("-c", "from mtobs_helpers.files import SOURCES; print(SOURCES)").strip() == str(
        carried
    )
    run("-m", "mtobs_helpers", "run", "12", "-p", "cases", "30", "--out", "out")
    assert (tmp_path / "out" / "12-three-class-spect.html").is_file()
