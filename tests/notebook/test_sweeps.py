"""Which settings a sweep tunes, and the flags that choose them."""

import pytest

from labbook import InputError
from labbook.notebook import (
    bench_command,
    confirm_command,
    load_sweep,
    race_command,
    server_command,
    server_flags,
)
from samples import batched, bench, ops


def test_other_work_is_never_a_setting_to_tune(write):
    tests = {"pp8": 5, "pp16": 6, "tg8": 7, "tg8 @ d64": 8}
    rows, knobs = load_sweep(write("a", "".join(bench(tests, m, fa=fa) for m in "ab" for fa in (0, 1))))
    assert (knobs, set(rows.groupby(["subject", "test"]).size()), rows["test"].nunique()) == (["fa"], {2}, 4)


def test_a_file_for_each_set_up_is_one_sweep_and_for_each_machine_several(write):
    for threads in (1, 2):
        apart = write(f"apart/t{threads}.md", bench({"tg8": 5}, threads=threads))
        whole = write(f"whole/m{threads}.md", bench({"tg8": 5}, threads=1) + bench({"tg8": 6}, threads=2))
    assert [load_sweep(path.parent)[0]["subject"].nunique() for path in (apart, whole)] == [1, 2]


def test_batch_sizes_of_batched_bench_are_tests(write):
    text = batched({1: 5, 2: 6}) + batched({1: 7, 2: 8}).replace("n_threads = 4", "n_threads = 8")
    rows, knobs = load_sweep(write("a", text))
    assert (knobs, rows["test"].nunique()) == (["threads"], 4)


@pytest.mark.parametrize("text", [bench({"pp8": 5, "tg8 @ d64": 6, "tg8": 7}), ops({1: 5, 2: 6})])
def test_other_input_is_told_what_is_needed(write, text):
    with pytest.raises(InputError, match="A sweep needs"):
        load_sweep(write("a", text))


def test_an_unknown_column_of_a_hand_made_table_is_not_tuned(write):
    text = "".join(bench({"tg8": 5}, machine=machine, fa=fa) for machine in "ab" for fa in (0, 1))
    rows, knobs = load_sweep(write("a", text))
    assert (knobs, rows["subject"].nunique()) == (["fa"], 2)


def test_flags():
    setup = {"file": "my model.gguf", "threads": 4, "fa": 1, "n_ubatch": 512, "mmap": 0, "ts": "1/2"}
    tests = [{"pp": 64, "tg": 0}, {"pp": 0, "tg": 8, "depth": 32}, {"pp": 4, "tg": 2}]
    assert bench_command(*(setup | test for test in tests)) == (
        "llama-bench -m 'my model.gguf' -p 64 -n 8 -d 0,32 -pg 4,2 -t 4 -fa 1 -ts 1/2 -mmp 0"
    )
    del setup["file"]
    assert server_flags(setup | {"mla": 2}) == "-t 4 -fa on -ub 512 -ts 1,2 --no-mmap  # and mla=2"


def test_the_server_gets_what_the_sweep_held_constant(write):
    held = {"n_cpu_moe": 20, "fa": 1, "type_k": "q8_0", "n_ubatch": 512}
    rows, _ = load_sweep(write("a", "".join(bench({"tg8": n}, threads=n, **held) for n in (4, 8))))
    assert server_command(rows["settings"][1]) == "llama-server -m MODEL.gguf -t 8 -fa on -ctk q8_0 -ncmoe 20"


def test_the_server_is_told_where_its_default_is_not_that_of_the_sweep():
    assert server_command({"fa": 0, "ngl": 99}) == "llama-server -m MODEL.gguf -fa off -ngl 99"
    assert server_command({"fa": -1, "ngl": -1}) == "llama-server -m MODEL.gguf"


def test_a_set_up_never_races_itself():
    test = {"pp": 0, "tg": 8}
    assert "-ub 512' \\" in confirm_command([test | {"n_ubatch": 512}], [test | {"n_ubatch": 64}], "out")
    assert confirm_command([test | {"mla": 1}], [test | {"mla": 2}], "out").startswith(
        "# No llama-bench flag"
    )


def test_a_race_of_servers():
    tests = [{"pp": 64, "tg": 0}, {"pp": 0, "tg": 8, "depth": 32}]
    race = race_command([[test | {"threads": n, "fa": -1} for test in tests] for n in (2, 4, 8)], "out")
    sides = [f"'llama-server -m MODEL.gguf -t {n}'" for n in (2, 4, 8)]
    assert race.replace("\\\n    ", "") == (
        "labbook run --before {} --after {} --after {} --request pp64 --request tg8@d32 --out out".format(
            *sides
        )
    )
    assert race_command([[{"tg": 8, "mla": n}] for n in (1, 2)], "out").startswith("# No known flag")


def test_a_hand_made_tables_words_become_llama_cpps():
    assert server_flags({"type_k": "Q8_0", "ngl": "all", "mmap": "no"}) == "-ctk q8_0 -ngl 999 --no-mmap"


def test_the_servers_command_says_where_fa_is_unknown():
    assert "# add -fa off" in server_command({"threads": 2})
