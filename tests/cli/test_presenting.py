"""The forms that a comparison takes: gate, Markdown, figure, page and notebook cell."""

import io
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell

import labbook
from benchdata.reading import parse
from labbook.notebook.magic import compare_cell
from page_reader import Page
from samples import batched, bench

HOSTILE = "<img src=x onerror=y> $\\frac$ *a* [b]"


@pytest.mark.parametrize(
    ("after", "status", "words"),
    [
        (bench({"pp8": 100, "tg8": 5}), 1, "Slower: 1 of 2 rows, by up to 50.0 %. This is provisional"),
        (bench({"pp8": 100}), 1, "Failed: Results of the baseline 'a' have no partner: 1"),
        (bench({"pp8": 100, "tg8": 10}, deviation=0.5), 0, "Inconclusive: "),
        (bench({"pp8": 100, "tg8": 10, "tg9": 1}, deviation=0), 0, "cannot rule a regression out"),
        (bench({"pp9": 100}), 2, "No row of 'b' pairs"),
        ("", 2, "No measurement"),
    ],
    ids=["slower", "missing", "noisy", "no spread", "no pair", "empty"],
)
def test_the_gate(labbook_command, write, after, status, words):
    done = labbook_command(
        "compare", write("a", bench({"pp8": 100, "tg8": 10})), write("b", after), "--fail-on-regression"
    )
    assert done.status == status
    assert words in done.err


def test_a_long_markdown_table_opens_with_its_extremes(labbook_command, write):
    before, after = (bench({f"tg{n}": 100 + slope * n for n in range(1, 31)}) for slope in (0, 1))
    opening, folded = labbook_command(
        "compare", write("a", before), write("b", after), "--format", "md"
    ).out.split("<details>")
    assert [f"| tg{n} " in opening for n in (1, 5, 6, 25, 26, 30)] == [True, True, False, False, True, True]
    assert folded.count("| tg") == 30


def test_many_settings_fit_a_terminal_with_whole_figures():
    text = "".join(
        bench({"tg8": 12345.67}, f"{'long name ' * 5}{n}", **{f"setting{i}": n for i in range(9)})
        for n in (1, 2)
    )
    shown = repr(labbook.compare(parse(text, "a"), parse(text, "b")))
    assert max(map(len, shown.splitlines())) <= 100
    assert shown.count("12345.67") == 4


@pytest.mark.parametrize("rates", [{"tg8": 10}, {"pp8": 100, "tg8": 10}], ids=["one row", "one a phase"])
def test_single_rows_get_no_mean_and_few_notes(rates):
    [table] = labbook.compare(parse(bench(rates), "a"), parse(bench(rates), "b")).tables()
    assert len(table.notes) <= 3
    assert not any("1.000" in note for note in table.notes)


def test_a_mean_for_each_model():
    before, after = (bench({"tg8": 10, "tg9": 10}, "A") + bench({"tg8": b, "tg9": 10}, "B") for b in (10, 40))
    assert "B: generation 2.000" in repr(labbook.compare(parse(before, "a"), parse(after, "b")))


def test_all_sides_are_drawn_against_the_batch_size(write):
    paths = [write(name, batched({1: 10 * n, 2: 20 * n})) for n, name in enumerate("abc", 1)]
    figure = labbook.compare(*paths).plot()
    assert [ax.get_title() for ax in figure.axes] == ["prompt", "generation"]
    [legend] = figure.legends
    sides = {handle.get_color(): handle.get_label() for handle in legend.legend_handles}
    lines = [line for line in figure.axes[1].lines if len(line.get_ydata())]
    drawn = {sides[line.get_color()]: list(line.get_ydata()) for line in lines}
    assert drawn == {"a": [10, 20], "b": [20, 40], "c": [30, 60]}


@pytest.mark.parametrize(("name", "start"), [("p.png", b"\x89PNG"), ("new/p.SVG", b"<?xml")])
def test_plot_and_page_keep_text_as_text(labbook_command, monkeypatch, tmp_path, name, start):
    text = "".join(
        f"{side}\n" + bench({"tg8": rate}, HOSTILE) + bench({"tg8": rate})
        for side, rate in [("old", 5), ("new", 10)]
    )
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    page = ["--html", tmp_path / "r.html", "--names", "<i>*x*,$y$"] if name == "p.png" else []
    assert labbook_command("compare", "-", "--plot", tmp_path / name, *page).status == 0
    assert (tmp_path / name).read_bytes().startswith(start)
    if page:
        shown = Page(tmp_path / "r.html")
        assert shown.lacks(HOSTILE, "<i>*x* → $y$", "a mean speedup of 2.000") == []
        assert len(shown.figures) == 1
        assert shown.html.select("img[onerror], main i") == []
        assert shown.stray_output == []


@pytest.mark.parametrize(
    ("option", "cause"),
    [(["--plot", "a.pdf"], ".png or .svg"), (["--plot", "a.png", "--plot-x", "fa"], "here: B")],
)
def test_a_plot_that_cannot_be_made(labbook_command, write, option, cause):
    path = write("a", batched({1: 5, 2: 6}))
    done = labbook_command("compare", path, path, *option)
    assert done.status == 2
    assert cause in done.err


def test_the_compare_cell(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "labbook")
    comparison = shell.run_cell_magic(
        "compare", "--by heading", f"A {{x}}\n{bench({'tg8': 5})}B\n{bench({'tg8': 10})}"
    )
    assert (comparison.baseline, list(comparison.rows["speedup"])) == ("A {x}", [2])
    with pytest.raises(labbook.InputError, match="write 'before' and 'after' above"):
        shell.run_cell_magic("compare", "", f"{bench({'tg8': 5})}\n{bench({'tg8': 10})}")
    labelled = shell.run_cell_magic("compare", "", "before\ntg128: 50.0 t/s\nafter\ntg128: 65.0 t/s")
    assert list(labelled.rows["speedup"]) == [1.3]


@pytest.mark.parametrize("numbers", [(9222, 5649), (3, 1)])
def test_the_compare_cell_keeps_two_tables_in_the_order_in_which_they_were_pasted(numbers):
    pasted = zip([10, 60], ["fedcba9", "1a2b3c4"], numbers, strict=True)
    cell = "".join(
        f"{bench({'tg8': rate})}\nbuild: {commit} ({number})\n\n" for rate, commit, number in pasted
    )
    assert list(compare_cell("--threshold 5%", cell).rows["speedup"]) == [6]


def test_the_compare_cell_has_help(capsys):
    assert compare_cell("--help") is None
    assert "--as-launches" in capsys.readouterr().out
