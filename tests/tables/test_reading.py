"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

import pickle

import numpy as np
import pytest
import scipy.io

from hebbflow.dynamics.tables import read_table
from hebbflow.errors import HebbflowError

VALUES = [[1.5, -2.25], [3, 1234.5], [0.125, 6]]
CLEAN = "x,y\n1.5,-2.25\n3,1234.5\n0.125,6\n"
BODY = CLEAN.partition("\n")[2]

SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + BODY,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "the same with no header": BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,y\n"1,5","-2,25"\n3,"1234,5"\n"0,125",6\n',
    "spaces, decimal commas": "x y\n1,5 -2,25\n3 1234,5\n0,125 6\n",
    "grouped digits": 'x,y\n1.5,\u22122.25\n3,"1,234.5"\n0.125,6\n',
    "grouped by spaces": "x;y\n1,5;-2,25\n3;1 234,5\n0,125;6\n",
    "fortran": "  1.5D+00  -2.25D0\n  3.0D+00  1.2345D3\n  1.25D-1   6.\n",
    "aligned": "     x        y\n   1.5    -2.25\n     3   1234.5\n 0.125\t6\n",
    "title": "Survey of 2024, second run\n\n" + CLEAN,
    "title, no header": "Measurements\n" + BODY,
    "title, aligned": "Points of run 7\n" + CLEAN.replace(",", "  "),
    "spreadsheet": "Survey,,\n,,\nx,y,\n1.5,-2.25,\n,,\n3,1234.5,\n0.125,6,\n,,\n",
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": "x,y\n(cm),(kg)\n" + BODY,
    "dashes for units": "name,x,y\n,-,-\na,1.5,-2.25\nb,3,1234.5\nc,0.125,6\n",
    "savetxt": "# made today\n# x y\n" + BODY.replace(",", " ") + "# end\n",
    "empty rows": "\n\nx,y\n\n1.5,-2.25\n  \n3,1234.5\n0.125,6\n\n\n",
    "footer": CLEAN + "\nSource: a survey\n",
    "header twice": "x,y\n1.5,-2.25\nx,y\n3,1234.5\n0.125,6\n",
    "labels": 'name,x,y\n"Lee, Ann",1.5,-2.25\n"two\nlines",3,1234.5\nplot 7,0.125,6\n',
    "labels, no header": "a,1.5,-2.25\nb,3,1234.5\nc,0.125,6\n",
    "labels with digits": "x,y,run\n1.5,-2.25,2024_01\n3,1234.5,2024_02\n0.125,6,2024_03\n",
    "labels with spaces": "day\tx\ty\nJan 5 2024\t1.5\t-2.25\nJan 6 2024\t3\t1234.5\nJan 7 2024\t0.125\t6\n",
    "labels like comments": "colour,x,y\n#00ff00,1.5,-2.25\n#ff0000,3,1234.5\n#abcdef,0.125,6\n",
    "stray separators": "x,y\n1.5,-2.25,\n3,1234.5\n0.125,6,\n",
    "dates": "day,x,y\n02.01.2024,1.5,-2.25\n03.01.2024,3,1234.5\n04.01.2024,0.125,6\n",
    "total": "name,x,y\na,1.5,-2.25\nb,3,1234.5\nc,0.125,6\nTotal,4.625,1238.25\n",
    "pandas": ",x,y\n7,1.5,-2.25\n2,3,1234.5\n4,0.125,6\n",
    "pandas, unnamed": ",0,1\n0,1.5,-2.25\n1,3,1234.5\n2,0.125,6\n",
    "pandas, aligned": "       x       y\n0    1.5   -2.25\n1      3  1234.5\n2  0.125       6\n",
    "R's write.csv": '"","x","y"\n"1",1.5,-2.25\n"2",3,1234.5\n"3",0.125,6\n',
    "R's write.table": '"x" "y"\n"1" 1.5 -2.25\n"2" 3 1234.5\n"3" 0.125 6\n',
    "numbered": "#,x,y\n1,1.5,-2.25\n2,3,1234.5\n3,0.125,6\n",
}

REFUSED = {
    "bad cell": ("x,y\n1,2\n3,4x\n5,6\n", r"row 2 \(line 3\), column y: '4x'"),
    "bad first row": ("1,oops\n3,4\n5,6\n", "line 1.*'oops'"),
    "empty first cell": (",2\n3,4\n5,6\n", "line 1.*--drop-missing"),
    "empty cell": ("x,y\n\n1,2\n3,\n5,6\n", "line 4.*--drop-missing"),
    "late bad cell": ("x,y\n" + "1,2\n" * 30_000 + "3,four\n", "line 30002.*'four'"),
    "infinity": ("x,y\n1,2\n3,inf\n", "'inf' is not a finite"),
    "percentages": ("x,y\n1,2%\n3,4%\n", "'2%'"),
    "short first rows": ("1,2\n3,4\n5,6,7\n7,8,9\n1,1,1\n", "line 1"),
    "long row": ("x,y\n1,2\n3,4,5\n5,6\n", "line 3 has 3 cells"),
    "prose among rows": ("x,y\n1,2\nsecond day\n5,6\n", "line 3"),
    "open quote": ('x,y,z\n1,2,"a\n3,4,b\n5,6,c"\n7,8,d\n', "quotation mark"),
    "thousands or decimals": ("x;y\n1,234;2\n3,456;4\n", "'1,234'.*--decimal"),
    "points between semicolons": ("x;y\n1.234;2\n980;4\n", "'1.234'.*--decimal"),
    "one number or two": ("x\n1,5\n2,5\n", "--decimal"),
    "header or data": ("0,1\n0.5,0.25\n0.75,0.5\n", "--header or --no-header"),
    "empty": ("", "no rows of numbers"),
    "only words": ("a,b\nc,d\n", "no rows of numbers"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("case", SAME)
def test_same_as_the_clean_file(read, case):
    table = read(SAME[case])
    assert table.values.tolist() == VALUES
    assert table.names == (("0", "1") if case == "pandas, unnamed" else ("x", "y"))


@pytest.mark.parametrize("case", REFUSED)
def test_refused_with_the_cause(read, case):
    text, message = REFUSED[case]
    with pytest.raises(HebbflowError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x;y\n1,234;2\n", {"decimal": ","}, [[1.234, 2]]),
        ("x;y\n1,234;2\n", {"decimal": "."}, [[1234, 2]]),
        ("x;y\n1.234;2\n", {"decimal": ","}, [[1234, 2]]),
        ("a,A,b\n1,2,3\n", {"columns": "B,A"}, [[3, 2]]),
        ("x\n1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("x\n1,5\n2,5\n", {"skip": 1}, [[1, 5], [2, 5]]),
        ("0,1\n0.5,0.25\n", {"header": True}, [[0.5, 0.25]]),
        ("0,1\n0.5,0.25\n", {"header": False}, [[0, 1], [0.5, 0.25]]),
        ("1:2\n3:4\n", {"delimiter": ":"}, [[1, 2], [3, 4]]),
        ("é,y\n1,2\n".encode("utf-16"), {"encoding": "utf-16"}, [[1, 2]]),
        ("x,y\n1,?\n,3\n4,5\n6,NA\n", {"drop_missing": True}, [[4, 5]]),
        ("a,b,c\n1,2,?\n", {"columns": "b,0"}, [[2, 1]]),
        ("a,b,c\n1,2,3\n", {"columns": "1-2"}, [[2, 3]]),
        ("a,b,c\n1,2,3\n", {"columns": "0:2"}, [[1, 2]]),
        ("id,b\n1,2\n", {"columns": ["id", 1]}, [[1, 2]]),
    ],
)
def test_options_settle_it(read, text, options, expected):
    assert read(text, **options).values.tolist() == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("é,y\n1,2\n".encode("cp1252"), {}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "no text encoding"),
        (CLEAN, {"columns": "x,why"}, "no column 'why'"),
        (CLEAN, {"columns": "2"}, "from 0 to 1"),
        (CLEAN, {"columns": "x,0"}, "twice"),
        (CLEAN, {"variable": "X"}, "applies only"),
        ("x,y\n1,2\n3,4x\n", {"drop_missing": True}, "'4x'"),
        ("x,y\n1,\n,4\n", {"drop_missing": True}, "no row .* is complete"),
    ],
)
def test_bad_options(read, text, options, message):
    with pytest.raises(HebbflowError, match=message):
        read(text, **options)


def test_notes_say_what_was_read(read):
    notes = " ".join(read("Title\n,name,x,y\n0,a,1,2\n1,b,3,\n2,c,5,6\n", drop_missing=True).notes)
    for part in (
        "2 rows",
        "x, y",
        "line 1: 'Title'",
        "column 0 (row numbers)",
        "name (text)",
        "dropped 1 row",
    ):
        assert part in notes
    assert "counts the rows" in read("1,5\n2,3\n3,8\n4,1\n").notes[-1]


def test_a_path_is_never_a_pattern(read):
    read("9,9\n", name="a1.csv")
    assert read(CLEAN, name="a[1].csv").values.tolist() == VALUES


def test_every_digit_survives(read):
    values = np.random.default_rng(0).normal(size=(50, 3)) * 10.0 ** np.array([-200, 0, 200])
    assert np.array_equal(read("\n".join(",".join(map(repr, r)) for r in values.tolist())).values, values)


def test_array_files(tmp_path):
    values = np.array(VALUES)
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "one.npz", X=values, labels=["a", "b", "c"])
    np.savez(tmp_path / "vectors.npz", x=values[:, 0], y=values[:, 1])
    scipy.io.savemat(tmp_path / "one.mat", {"X": values, "title": "points", "count": 3})
    scipy.io.savemat(tmp_path / "vectors.mat", {"x": values[:, 0], "y": values[:, 1]})
    for path in tmp_path.iterdir():
        assert read_table(path).values.tolist() == VALUES
    np.savez(tmp_path / "two.npz", A=values, B=2 * values)
    with pytest.raises(HebbflowError, match="--variable"):
        read_table(tmp_path / "two.npz")
    assert np.array_equal(read_table(tmp_path / "two.npz", variable="B").values, 2 * values)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Touches(tmp_path / "touched")])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "b.npz", X=objects)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(objects))
    (tmp_path / "d.mat").write_bytes(b"damaged" * 40)
    for path in list(tmp_path.iterdir()):
        with pytest.raises(HebbflowError, match="never loaded"):
            read_table(path)
    assert not (tmp_path / "touched").exists()


def test_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "x": [1.5, 3, 0.125, 1],
            "name": list("abcd"),
            "y": pandas.array([-2.25, 1234.5, 6, None], dtype="Float64"),
            "class": pandas.Categorical([1, 2, 1, 2]),
            "when": pandas.date_range("2024-01-01", periods=4),
        }
    )
    table = read_table(frame, drop_missing=True)
    assert (table.values.tolist(), table.names) == (VALUES, ("x", "y"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, np.nan], [2, 3]], "row 0.*'nan'"),
        ([[1, 2], [3]], "differ in length"),
        ([[1j, 2]], "complex"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros((0, 2)), "no data"),
        ("irs", "write iris"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(HebbflowError, match=message):
        read_table(source)


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_embedded_data_are_scikit_learns(name):
    import sklearn.datasets

    assert np.array_equal(read_table(name).values, getattr(sklearn.datasets, f"load_{name}")().data)
