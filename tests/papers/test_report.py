import re

from hebbflow.papers.claims import Chapter, Claim, Evidence, Method
from hebbflow.papers.page import write_page
from hebbflow.results import Table

FAIL = """apex.lateral-limit apex.stable-points nlpca.average nlpca.alpha1-bound nlpca.order-only
nlpca.variance-order kpca.reduced-set"""
HOLD = """apex.lms apex.output apex.hebbian-term wsa.substitution wsa.entries wsa.exact nlpca.taylor
nlpca.alpha3-sign mca.norm mca.coordinates mca.lemma mca.convergence mca.constant-rate mca.line mca.surface
kpca.projection kpca.potential"""


def test_the_main_job(cli, tmp_path):
    claims = cli("reproduce", "--out", tmp_path, "--json").json["claims"]
    expected = dict.fromkeys(FAIL.split(), "fails") | dict.fromkeys(HOLD.split(), "holds")
    assert {claim["id"]: claim["verdict"] for claim in claims} == expected
    for claim in claims:
        assert bool(claim["correction"]) == (claim["verdict"] == "fails")
        assert {item["supports"] for item in claim["evidence"]} == {claim["verdict"] == "holds"}

    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<math" in page
    assert not re.findall(r"\$|\\[a-z]+|pt</mn>", page), "LaTeX that was not typeset"
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    links = set(re.findall(r'<a href="([^"]*)"', page))
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert links - anchors == {path.name for path in tmp_path.iterdir()} - {"index.html"}


def test_words_stay_text(tmp_path):
    words = "<b>bold</b> & $a < b$."
    evidence = Evidence(Method.EXACT, False, words, tables=[Table([words], [[words]], words)])
    page = write_page([Chapter(words, [Claim("c", words, [evidence], words)], words)], tmp_path).read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;bold" in page


def test_a_folder_that_cannot_be_made_is_refused_at_once(cli, tmp_path):
    (tmp_path / "file").write_text("kept")
    done = cli("reproduce", "--out", tmp_path / "file")
    assert (done.code, (tmp_path / "file").read_text()) == (2, "kept")
    assert "cannot make the folder" in done.err
