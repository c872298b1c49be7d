"""What a run writes can be posted."""

import json
import os
import platform
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import labbook
from benchdata.show.privacy import without_home, without_secrets
from labbook import exports

SECRET = "hunter2hunter2"


@pytest.mark.parametrize(
    "command",
    [
        "HF_TOKEN={} llama-bench",
        "env LLAMA_API_KEY='{} and more' llama-bench",
        "llama-bench -hft {} -p 8",
        'llama-bench --hf-token "{}"',
        "llama-server --api-key={}",
        "ssh mac 'AWS_SECRET_ACCESS_KEY={} llama-bench'",
        "ssh mac 'llama-bench --hf-token {}'",
        "bench -H 'Authorization: Bearer {}'",
        "bench -H 'X-Api-Key: {}'",
        "llama-bench -mu https://me:{}@host/m.gguf",
        "llama-bench -mu 'https://host/m.gguf?token={}'",
        "sshpass -p {} ssh mac llama-bench",
        "llama-bench -mu https://{}@host/m.gguf",
        "bench -u bob:{}",
        "bench -H 'Authorization: token {}'",
        "HF_TOKEN_2={} llama-bench",
        "bench --password '{} and more'",
        "bench --connect-code {}",
        "X=hf_{}abcdefghijkl llama-bench",
    ],
)
def test_a_secret_is_masked_and_the_command_still_parses(command):
    masked = without_secrets(command.format(SECRET))
    assert "hunter" not in masked
    assert "more" not in masked
    assert masked.count("'") % 2 == 0
    assert without_secrets(masked) == masked


def test_other_words_stay():
    command = "PER_TOKEN=1 bench --max-tokens 9 --cache-type-k q8_0 --api-key-file k --special-token -n 8"
    command += ' --override-kv tokenizer.ggml.add_bos_token=bool:false -p "Write a Basic program"'
    command += " -ot token_embd=CPU ssh://git@host"
    assert without_secrets(command) == command


def test_only_the_home_folder_itself_is_shortened(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    assert without_home("-I/home/al/x /a-b/home/al") == "-I~/x /a-b/home/al"
    assert (
        without_home("/home/al/m -m=/home/al /home/alex /mnt/home/al") == "~/m -m=~ /home/alex /mnt/home/al"
    )


@given(st.lists(st.sampled_from(["@al", "@", "`", "``", "\\", " ", "*", "_", "a", "<b>", "/"]), max_size=8))
def test_markdown_shows_a_text_as_it_is_and_pings_nobody(parts):
    text = "".join(["x ", *parts, " y"])
    for written in (exports.escape(text), exports.code(text)):
        [line] = MarkdownIt().parseInline(written)
        assert "".join(token.content for token in line.children) == text
        prose = [f" {token.content}" for token in line.children if token.type != "code_inline"]
        assert not any(f"{before}@al" in words for words in prose for before in " `*/>\\")


@pytest.mark.skipif(os.name != "posix", reason="the benchmark is a shell script")
def test_no_file_or_comment_of_a_run_holds_a_secret_or_the_home(
    labbook_command, write, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write("bench.sh", 'echo "using $HF_TOKEN" >&2; echo "| test | t/s |\n| tg8 | 5.00 |"')
    labbook_command("tiny-model", "tiny.gguf")
    bench = f"sh {tmp_path}/bench.sh"
    words = ["run", "--after", f"{bench} -m ~/tiny.gguf -ot a*b=@al", "--launches", 1, "--out", "r"]
    done = labbook_command(
        *words, "--before", f"HF_TOKEN={SECRET} {bench} -m real-tiny.gguf", "--format", "md"
    )
    assert "- Before: `HF_TOKEN=*** sh ~/bench.sh -m real-tiny.gguf`" in done.out
    assert "- After: `sh ~/bench.sh -m ~/tiny.gguf -ot a*b=@al`" in done.out
    assert "- Model (after): labbook tiny random model" in done.out
    written = done.out + "".join(file.read_text() for file in Path("r").rglob("*.*"))
    assert SECRET not in written
    assert str(tmp_path) not in written
    renewed = labbook_command(*words, "--before", f"HF_TOKEN=another {bench} -m real-tiny.gguf")
    assert (renewed.status, "another masked value" in renewed.err) == (2, True)
    assert platform.node() not in json.loads(Path("r/run.json").read_text())["machine"].values()


@pytest.mark.skipif(os.name != "posix", reason="the benchmark is a shell script")
def test_an_exported_secret_that_a_script_echoes_is_masked(labbook_command, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MY_TOKEN", SECRET)
    write("bench.sh", f'echo "$MY_TOKEN hf_{"x" * 30}"; exit 1')
    done = labbook_command("run", "--before", "sh bench.sh", "--after", "sh bench.sh 2", "--out", "r")
    assert "*** ***" in done.err
    assert Path("r/failed.log").read_text() == "*** ***\n"


def test_a_plot_names_no_home_folder(write, monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    table = "| model | test | old t/s | new t/s |\n| /home/al/m.gguf | tg8 | 1 | 2 |\n"
    assert "~/m.gguf" in labbook.compare(write("t.md", table)).plot().caption
