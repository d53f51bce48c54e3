"""scripts/docs turns plain comments into a reference, and fails for what has none."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEADER = """/* The file's subject. */

/* Compares a < b, as
 * cleave_second does. */
CLEAVE_API int cleave_first(int a,
                            int b);
CLEAVE_API int cleave_second(void);

/* A pair. */
typedef struct cleave_pair {
    int left, right; /* the two sides */
    int plain;
} cleave_pair;
"""

pytestmark = pytest.mark.skipif(not shutil.which("doxygen"), reason="Doxygen is not installed")


def generate(folder, header):
    (folder / "cleave").mkdir()
    (folder / "cleave/a.h").write_text(header)
    command = [ROOT / "scripts/docs", folder / "html", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def text_of(page):
    return " ".join(re.sub(r"<[^>]*>", "", page.read_text()).replace("&#160;", " ").split())


def test_comments_reach_the_declarations_below_and_beside_them(tmp_path):
    done = generate(tmp_path, HEADER)
    assert done.returncode == 0, done.stderr
    page = text_of(tmp_path / "html/a_8h.html")
    assert "The file's subject." in page
    assert "cleave_second (void) Compares a &lt; b, as cleave_second does." in page
    assert "int right the two sides" in text_of(tmp_path / "html/structcleave__pair.html")


def test_a_function_or_macro_without_a_comment_fails(tmp_path):
    done = generate(tmp_path, HEADER + "\nCLEAVE_API int cleave_bare(void);\n#define CLEAVE_N 1\n")
    assert done.returncode == 1
    assert re.search(r"a\.h:15: .*cleave_bare.* not documented", done.stderr)
    assert re.search(r"a\.h:16: .*CLEAVE_N.* not documented", done.stderr)
