"""Which build a row is from, and which rows form one line."""

import pytest

from labbook import InputError
from labbook.notebook import load_history
from samples import batched, bench, jsonl


def order(path):
    return list(load_history(path)["build"].cat.categories)


def built(number, rate=10, **settings):
    return bench({"tg8": rate}, **settings) + f"\nbuild: abc{number:04} ({number})\n"


def test_a_release_in_a_name_outranks_the_reported_number(write, tmp_path):
    write("b10001.md", built(1)), write("b999/result.md", built(3)), write("llama-b5649-cpu.md", built(2))
    assert order([tmp_path, tmp_path / "b999"]) == ["b999", "b5649", "b10001"]


def test_the_number_outranks_the_time_and_a_folder_of_many_builds_is_no_release(write):
    nights = [("c", 10000, 1), ("a", 9000, 2), ("b", 9500, 3)]
    text = "".join(jsonl([10], [second], commit, build_number=n) for commit, n, second in nights)
    assert order(write("b7000/all.jsonl", text)) == ["b9000 (aaaaaaa)", "b9500 (bbbbbbb)", "b10000 (ccccccc)"]


def test_time_orders_builds_that_share_a_number(write):
    text = "".join(
        jsonl([10], [second], commit, build_number=1) for commit, second in zip("abc", [3, 1, 2], strict=True)
    )
    assert order(write("all", text)) == ["bbbbbbb", "ccccccc", "aaaaaaa"]


def test_days_in_names_order_output_that_has_no_build(write, tmp_path):
    write("z-2026-03-09.txt", batched({1: 5})), write("a-2026-03-10.txt", batched({1: 6}))
    assert order(tmp_path) == ["2026-03-09", "2026-03-10"]


def test_a_table_of_builds(write):
    assert order(write("a", "| build | tg8 t/s |\n| b10100 | 5.0 |\n| b9900 | 6.0 |\n")) == [
        "b9900",
        "b10100",
    ]


def nights(*dates):
    return "date,test,t/s\n" + "".join(f'"{date}",tg8,{100 + n}.5\n' for n, date in enumerate(dates))


@pytest.mark.parametrize(
    "dates",
    [
        ("4/2/2026", "3/24/2026", "3/9/2026"),
        ("2/4/26", "24/3/26", "9/3/26"),
        ("02.04.2026", "24.03.2026", "09.03.2026"),
        ("Apr 2, 2026", "Mar 24, 2026", "Mar 9, 2026"),
        ("2 April 2026", "24 March 2026", "9 March 2026"),
        ("Thu 02/04/2026", "Tue 24/03/2026", "Mon 09/03/2026"),
        ("26-04-02", "26-03-24", "26-03-09"),
        ("2-Apr-26", "24-Mar-26", "9-Mar-26"),
        ("2026/04/02", "2026/03/24", "2026/03/09"),
    ],
    ids=lambda dates: dates[0],
)
def test_dates_kept_newest_first_are_put_in_order(write, dates):
    rows = load_history(write("nights.csv", nights(*dates)))
    assert list(rows["build"]) == ["2026-03-09", "2026-03-24", "2026-04-02"]
    assert list(rows["value"]) == [102.5, 101.5, 100.5]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (("3/4/2026", "3/5/2026"), "which the month"),
        (("24/3/2026", "3/25/2026"), "no one order"),
        (("1.5.2026", "1.12.2026", "2.2.2026"), "which the month"),
        (("Sep 25", "Apr 26"), "Cannot read 'Sep 25'"),
        (("251220", "260110"), "Cannot read '251220'"),
        (("2026-03-01", "yesterday"), "Cannot read 'yesterday'"),
    ],
)
def test_the_order_of_the_lines_never_stands_in_for_a_date(write, dates, cause):
    with pytest.raises(InputError, match=cause):
        load_history(write("nights.csv", nights(*dates)))


@pytest.mark.parametrize("builds", [("abc1234", "def5678"), ("1.9", "1.10")])
def test_builds_without_a_number_or_a_date_have_no_order(write, builds):
    with pytest.raises(InputError, match="Nothing says"):
        load_history(write("a", "build,test,t/s\n{},tg8,5.5\n{},tg8,6.5\n".format(*builds)))


def test_a_bare_build_number_is_a_tag_for_git(write):
    assert list(load_history(write("a", "build,test,t/s\n5010,tg8,5.5\n5000,tg8,6.5\n"))["ref"]) == [
        "b5000",
        "b5010",
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a": built(7000)}, "too few builds"),
        ({"a": batched({1: 5}), "b": batched({1: 6})}, "Nothing says where"),
    ],
)
def test_other_input_is_told_what_is_needed(write, tmp_path, files, cause):
    for name, text in files.items():
        write(name, text)
    with pytest.raises(InputError, match=f"{cause}.*A history needs"):
        load_history(tmp_path)


@pytest.mark.parametrize("name", ["{machine}-night-{n}.md", "{machine}/2026-03-0{n}.md"])
def test_machines_and_models_are_lines_of_their_own(write, tmp_path, name):
    for n in (1, 2, 3):
        for machine in ("m2", "m3"):
            write(name.format(machine=machine, n=n), built(7000 + n, model="other") + built(7000 + n))
    sizes = load_history(tmp_path).groupby("series").size()
    assert (list(sizes), sizes.index[0]) == ([3] * 4, "tg8, other, m2")


def test_what_only_follows_the_build_does_not_break_a_line(write, tmp_path):
    write("jan.jsonl", jsonl([10, 10], [1, 2], "a", build_number=7000, model_type="llama ?B"))
    write("feb.jsonl", jsonl([10], [3], "b", build_number=7001, model_type="llama 256M", new_column=0))
    assert list(load_history(tmp_path)["series"]) == ["tg8"] * 3


def test_a_model_in_a_new_folder_each_night_is_one_line(write):
    nights = [jsonl([10], [n], commit, model_filename=f"/ci-{n}/m.gguf") for n, commit in enumerate("abc")]
    assert load_history(write("all", "".join(nights)))["series"].nunique() == 1
