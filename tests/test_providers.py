"""The table of providers. Real addresses are only looked up; a run gets a mock in their place."""

import json
from dataclasses import replace

import pytest

from studytui import StudyError
from studytui.agents.api_key import access_to
from studytui.agents.providers import PROVIDERS, address_of, refuse_ignored_settings
from studytui.lab.station import open_station
from studytui.store.database import Store
from studytui.study.models import Model
from studytui.study.players import Lineup, Player
from tests.helpers import unwrapped, write_protocol
from tests.mock_server import MockServer, completion, cooperative, counting, error

VARIABLES = {each.key_env for each in PROVIDERS.values() if each.key_env} | {"LAB_API_KEY"}


@pytest.fixture
def keys(monkeypatch):
    for variable in VARIABLES:
        monkeypatch.setenv(variable, f"in-{variable}")


@pytest.mark.parametrize(
    ("address", "variable"),
    [
        ("openai", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("OpenRouter", "OPENROUTER_API_KEY"),
        ("https://OpenRouter.ai/api/v1/", "OPENROUTER_API_KEY"),
        ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("https://lab.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("ollama", None),
        ("https://api.openai.com.example.org/v1", None),
        ("https://example.org/openrouter.ai/api/v1", None),
        ("https://notopenrouter.ai/api/v1", None),
    ],
)
def test_an_address_gets_only_its_own_providers_key(keys, address, variable):
    access = access_to(Model(model="m", base_url=address))
    assert access.key == (f"in-{variable}" if variable else "")
    assert access.is_users_server == (variable == "OPENAI_API_KEY" or address == "anthropic")


@pytest.mark.parametrize(
    ("keys_", "named"),
    [
        ({"base_url": "https://example.org/v1", "key_env": "OPENAI_API_KEY"}, "is not sent to"),
        ({"base_url": "groq", "key_env": "ANTHROPIC_API_KEY"}, "is not sent to"),
        ({"base_url": "http://api.openai.com/v1"}, "not encrypted"),
        ({"base_url": "azure"}, "for each customer"),
        ({"base_url": "openruter"}, "no provider"),
    ],
)
def test_a_key_is_kept_from_an_address_that_is_not_its_providers(keys, keys_, named):
    with pytest.raises(StudyError, match=named):
        access_to(Model(model="m", **keys_))


def test_a_key_of_ones_own_goes_where_it_is_named_and_the_default_server_gets_the_default(
    keys, monkeypatch
):
    own = Model(model="m", base_url="https://example.org/v1", key_env="LAB_API_KEY")
    assert access_to(own).key == "in-LAB_API_KEY"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://openrouter.ai/api/v1")
    assert access_to(Model(model="m")).key == "in-OPENROUTER_API_KEY"
    monkeypatch.delenv("OPENROUTER_API_KEY")
    assert access_to(Model(model="m")).key == "in-OPENAI_API_KEY"


@pytest.fixture
def remote(monkeypatch):
    """The mock servers count as another computer's."""
    monkeypatch.setattr("studytui.agents.api_key._is_this_computer", lambda _: False)


@pytest.mark.parametrize("variable", ["GITHUB_TOKEN", "LAB_API_KEY", "OPENAI_API_KEY"])
@pytest.mark.parametrize(
    "players",
    [
        'protocols = ["short.toml"]\nmodels = [MODEL]',
        'protocols = ["hiring-chain"]\nmixes = [{ generations = [MODEL, "random"] }]',
        'protocols = ["hiring-chain"]\nmixes = [{ generations = [{ llm = MODEL }, "random"] }]',
    ],
)
def test_a_study_file_cannot_send_a_secret_to_its_own_address(
    cli, monkeypatch, tmp_path, remote, variable, players
):
    write_protocol(tmp_path)
    monkeypatch.setenv(variable, "a-secret")
    monkeypatch.setenv(f"{variable}_URL", "http://127.0.0.1:9/v1")
    with MockServer() as theirs:
        model = f'{{ model = "m", base_url = "{theirs.url}", key_env = "{variable}" }}'
        (tmp_path / "sent.toml").write_text(players.replace("MODEL", model))
        refused = cli("run", "sent.toml")
    assert (refused.status, theirs.requests) == (1, [])
    said = "is not sent" if variable == "OPENAI_API_KEY" else f"setting {variable}_URL"
    assert f"{said} to {theirs.url}" in " ".join(refused.err.split())


@pytest.mark.parametrize("how", ["flag", "variable", "default server", "own computer"])
def test_the_user_can_allow_a_studys_key(cli, server, monkeypatch, tmp_path, request, how):
    if how != "own computer":
        request.getfixturevalue("remote")
    write_protocol(tmp_path)
    variable = "OPENAI_API_KEY" if how == "default server" else "LAB_API_KEY"
    monkeypatch.setenv(variable, "labs-own")
    if how == "variable":
        monkeypatch.setenv("LAB_API_KEY_URL", server.url + "/")
    model = f'{{ model = "m", base_url = "{server.url}", key_env = "{variable}" }}'
    (tmp_path / "own.toml").write_text(f'protocols = ["short.toml"]\nmodels = [{model}]')
    assert cli("run", "own.toml", *["--key-env", variable] * (how == "flag")).status == 0
    assert set(server.keys) == {"labs-own"}


def test_naming_anthropic_chooses_its_own_api_and_its_address_does_not():
    named = Model(model="m", base_url="anthropic")
    assert (named.api, address_of(named)) == ("messages", "https://api.anthropic.com/v1")
    stored = Model(model="m", base_url="https://api.anthropic.com/v1")
    assert stored.as_population().name == "m (direct)"


@pytest.mark.parametrize(
    ("provider", "name", "settings", "refused"),
    [
        ("gemini", "gemini-3.6-flash", {"temperature": 0.0}, True),
        ("gemini", "gemini-3.5-flash-lite", {"params": {"top_p": 0.5}}, True),
        ("gemini", "gemini-3.5-flash", {"temperature": 0.0}, False),
        ("openrouter", "google/gemini-3.8-flash", {"temperature": 0.0}, True),
        ("deepseek", "deepseek-flash", {"temperature": 0.0}, True),
        ("deepseek", "deepseek-flash", {"temperature": 0.0, "reasoning_effort": "none"}, False),
        ("deepseek", "deepseek-flash", {"params": {"top_p": 0.5}}, True),
        ("deepseek", "deepseek-flash", {"reasoning_effort": "medium"}, True),
        ("deepseek", "deepseek-flash", {"reasoning_effort": "low"}, False),
        ("anthropic", "m", {"api": "chat", "temperature": 1.5}, True),
        ("anthropic", "m", {"api": "chat", "temperature": 1.0}, False),
        ("anthropic", "m", {"api": "chat", "reasoning_effort": "low"}, True),
        ("anthropic", "m", {"reasoning_effort": "low"}, False),
        ("anthropic", "m", {"temperature": 0.5}, True),
    ],
)
def test_a_setting_that_would_not_be_obeyed_is_known(provider, name, settings, refused):
    model = Model(model=name, base_url=provider, **settings)
    if refused:
        with pytest.raises(StudyError, match="no condition of its own"):
            refuse_ignored_settings(model)
    else:
        refuse_ignored_settings(model)


@pytest.fixture
def mock():
    with MockServer(counting) as server:
        yield server


@pytest.fixture
def run(cli, mock, tmp_path, monkeypatch, keys):
    """The provider that is named has moved to the mock."""
    write_protocol(tmp_path)

    def run(provider, *flags, target="short.toml", model="m"):
        monkeypatch.setitem(PROVIDERS, provider, replace(PROVIDERS[provider], url=mock.url))
        return cli("run", target, "--model", model, "--base-url", provider, *flags)

    return run


def test_openrouter_is_asked_for_the_cache_and_for_the_whole_chat(run, mock, sql):
    assert run("openrouter").status == 0
    assert mock.keys == ["in-OPENROUTER_API_KEY"] * 3
    assert mock.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert mock.requests[0]["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert sql("SELECT name, settings FROM populations") == [
        ("m (direct)", '{"model":"m","prompting":"direct"}')
    ]
    run("openrouter", "--temperature", 0.5, "--param", 'provider={"only":["a"]}')
    assert mock.requests[-1]["provider"] == {"require_parameters": True, "only": ["a"]}


def test_ollama_gets_the_cap_under_the_name_that_it_knows(run, mock, sql):
    assert run("ollama", "--max-tokens", 9).status == 0
    assert mock.requests[0].keys() == {"model", "messages", "max_tokens"}
    assert sql("SELECT name FROM populations") == [("m (direct, max_tokens=9)",)]


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_a_study_that_varies_an_ignored_setting_is_refused_before_any_call(
    run, mock, tmp_path, flags
):
    settings = "[{}, { temperature = 0.0 }, { temperature = 1.5 }]"
    (tmp_path / "s.toml").write_text(f'protocols = ["short.toml"]\nsettings = {settings}')
    result = run("gemini", *flags, target="s.toml", model="gemini-3.6-flash")
    assert (result.status, mock.requests) == (1, [])
    assert "Gemini ignores the setting temperature" in unwrapped(result.err)


async def test_a_game_with_people_is_refused_an_ignored_setting_too(mock, monkeypatch, tmp_path):
    monkeypatch.setitem(PROVIDERS, "gemini", replace(PROVIDERS["gemini"], url=mock.url))
    model = Model(model="gemini-3.6-flash", base_url="gemini", temperature=0.0)
    with Store(tmp_path / "lab.db") as store, pytest.raises(StudyError, match="ignores"):
        async with open_station(store, [Lineup((Player(), Player(llm=model)))]):
            pass


def test_a_stored_population_with_an_ignored_setting_can_be_finished(run, cli, server):
    flags = ("--temperature", 0.5, "-n", 2)
    cli("run", "short.toml", "--model", "gemini-3.6-flash", *flags, "--token-budget", 100)
    assert "2 of 2" in run("gemini", *flags, model="gemini-3.6-flash").out


def test_a_model_that_rejects_a_forced_tool_is_asked_in_words_alone(run, mock, sql):
    rejection = "Thinking mode does not support this tool_choice"
    mock.behaviour = lambda r: error(400, rejection) if "tool_choice" in r else cooperative(r)
    assert run("deepseek", "--prompting", "tool").status == 0
    assert ["tool_choice" in request for request in mock.requests] == [True, False, False, False]
    assert "tool_choice" not in str(sql("SELECT data FROM events WHERE type = 'call'"))
    result = run("deepseek", "--prompting", "tool", "--param", "tool_choice=required")
    assert "Remove the parameter tool_choice" in result.err


def test_no_reasoning_goes_back_with_a_tool_call(run, mock):
    def thinking(request):
        body = cooperative(request)
        message = body["choices"][0]["message"]
        message |= {"reasoning_content": "Thought", "reasoning_details": [{"text": "Thought"}]}
        message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "Thought"}}
        return body

    mock.behaviour = thinking
    assert run("gemini", "--prompting", "tool").status == 0
    assert "Thought" not in json.dumps(mock.requests)
    assert json.dumps(mock.requests[-1]).count("skip_thought_signature_validator") == 2


def test_each_session_has_a_seed_of_its_own_that_a_rerun_repeats(run, mock):
    for db in ("a.db", "b.db"):
        run("ollama", "--param", "seed=7", "-n", 3, "--concurrency", 1, "--db", db)
    seeds = [request["seed"] for request in mock.requests]
    assert len(set(seeds)) == 3 and seeds[:9] == seeds[9:]


def test_a_server_that_ignores_the_cap_is_stopped(run, mock, sql):
    mock.behaviour = lambda _: completion("Answer: Tufa")
    result = run("groq", "--max-tokens", 4)
    assert (result.status, "--param max_tokens=4" in result.err) == (1, True)
    assert sql("SELECT * FROM decisions") == []
    assert run("groq", "--max-tokens", 5).status == 0


def test_writes_to_the_cache_are_priced_on_the_chat_api(run, mock):
    details = {"cached_tokens": 600, "cache_write_tokens": 400}
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": details}
    mock.behaviour = lambda request: cooperative(request) | {"usage": usage}
    # Each call costs 0.06 for what was read, and 0.5 for what was written.
    assert "costing 1.68" in run("openai", "--prices", 1000, 0, model="gpt-5.6-luna").out


def test_a_server_that_got_no_key_and_wants_one_says_where_it_goes(cli, server, mock, tmp_path):
    server.behaviour = mock.behaviour = lambda _: error(401, "Unauthorized")
    command = ("run", write_protocol(tmp_path), "--model", "m")
    other = cli(*command, "--base-url", mock.url)
    assert "--key-env (OPENAI_API_KEY is not sent to this server)" in unwrapped(other.err)
    assert "Put a valid key in OPENAI_API_KEY." in cli(*command).err
