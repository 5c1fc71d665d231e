import shutil
from pathlib import Path

import pytest

from shared import LabError
from shared.settings import load_settings


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    lesson = tmp_path / "my café" / "lesson"
    lesson.mkdir(parents=True)
    (lesson.parent / "pyproject.toml").touch()
    monkeypatch.chdir(lesson)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.delenv("MODEL_PROVIDER")
    return lesson.parent / ".env"


@pytest.mark.parametrize(
    ("content", "provider"),
    [
        (b"", "local"),
        (b"MODEL_PROVIDER=Ollama", "ollama"),
        (b'export MODEL_PROVIDER = " replay "  # for the train\r\n', "replay"),
        (b"\xef\xbb\xbfMODEL_PROVIDER='bedrock'\r\n", "bedrock"),
        (b"model_provider=replay", "replay"),
        (b"OPENAI_API_KEY=a\nANTHROPIC_API_KEY=b", "openai"),
        (b"OPENAI_API_KEY=\nANTHROPIC_API_KEY=b", "anthropic"),
        (b"OPENAI_API_KEY=your-key-here\nANTHROPIC_API_KEY=sk-ant-...", "local"),
    ],
)
def test_files_as_people_save_them(env_file, content, provider):
    env_file.write_bytes(content)
    assert load_settings().provider == provider


def test_the_example_changes_nothing(env_file):
    shutil.copy(Path(__file__).parents[1] / ".env.example", env_file)
    assert load_settings().file == {}


def test_a_key_in_the_shell_or_outside_the_project_spends_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    (tmp_path / ".env").write_text("OPENAI_API_KEY=sk-other")
    assert load_settings().provider == "local"
    assert "sk-secret" not in repr(load_settings())


def test_an_edit_takes_effect_and_the_shell_wins(env_file, monkeypatch):
    for provider in ("ollama", "replay"):
        env_file.write_text(f"MODEL_PROVIDER={provider}")
        assert (load_settings().provider, load_settings().overridden) == (provider, [])
    monkeypatch.setenv("MODEL_PROVIDER", "local")
    assert (load_settings().provider, load_settings().overridden) == ("local", ["MODEL_PROVIDER"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("MODEL_PROVIDER=replay".encode("utf-16"), "UTF-16"),
        ("MODEL_PROVIDER=replay".encode("utf-16-le"), "UTF-16"),
        (b"MODEL_PROVIDER=opnai", "must be one of"),
        (b"# mine\nMODEL_PROVIDER: replay", "line 2"),
        (b'OPENAI_API_KEY="sk-secret', "line 1"),
    ],
)
def test_a_file_that_cannot_be_used_names_the_cause(env_file, content, cause):
    env_file.write_bytes(content)
    with pytest.raises(LabError, match=cause) as error:
        _ = load_settings().provider
    assert "sk-secret" not in str(error.value)


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("suffix", ["", "  # the cache", "\r\n"])
@pytest.mark.parametrize("path", [r"C:\Users\me\new", r"\\server\a b\tmp", "D:\\runs\\"])
def test_a_windows_path_is_read_as_typed(env_file, quote, suffix, path):
    env_file.write_bytes(f"LAB_CACHE={quote}{path}{quote}{suffix}\nA='b'".encode())
    assert load_settings().file == {"LAB_CACHE": path, "A": "b"}


def test_an_escaped_quote_stays_inside_its_value(env_file):
    env_file.write_text(r'A="say \"b\""')
    assert load_settings().file == {"A": 'say "b"'}
