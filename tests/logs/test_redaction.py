import io
import json
import random

import pytest

from amdbot.logs.input.redaction import redact, redact_chunks, redact_json
from amdbot.logs.input.text import LogText
from tests.logs.secret_forms import forms
from tests.logs.writing import failed

MADE_UP = "Zq7" * 12
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{MADE_UP}\n{MADE_UP}==\n-----END RSA PRIVATE KEY-----"
SECRETS = [
    f"ghp_{MADE_UP}",
    f"using hf_{MADE_UP} now",
    f"sk-ant-{MADE_UP}",
    f"https://user:{MADE_UP}@example.com/a.git",
    f"https://example.com/a?X-Amz-Signature={MADE_UP}&b=1",
    f"Authorization: Bearer {MADE_UP}",
    f"DB_PASSWORD={MADE_UP}",
    f'{{"api_key": "{MADE_UP}"}}',
    f"serve --api-key {MADE_UP}",
    f"| password | {MADE_UP} |",
    f"PASSWORD\t{MADE_UP}",
    f'token = os.environ.get("TOKEN") or "{MADE_UP}"',
    f"htpasswd -b users ci {MADE_UP}",
    f"smbclient //host/share -U ci%{MADE_UP}",
    f"mvn -Dsonar.login={MADE_UP}",
    KEY,
]
NAMED_ABOVE = [
    "env:\n  - name: DB_PASSWORD\n    value: Zq7abc\n  - name: MODE\n    value: stays",
    '{\n  "name": "HF_TOKEN",\n  "value": "Zq7 abc"\n}',
    "- name: API_KEY\n  value: |\n    Zq7abc\n    Zq7def\n- name: stays",
    "password: |-\n  Zq7 one\n\n  Zq7 two\nuser: stays",
    "  client_secret: >\r\n    Zq7abc\r\n  user: stays\r",
    "db:\n  password:\n    Zq7abc\n  user: stays",
    "<name>fs.secret.key</name>\n<value>Zq7abc</value>",
    'API_KEY = (\n    "Zq7abc"\n)',
    '    "--api-key",\n    "Zq7abc",\n    "stays",',
    "serve --api-key \\\n  Zq7abc \\\n  stays",
    "args:\n  - --token\n  - Zq7abc\n  - stays",
]
SECRETS += NAMED_ABOVE
HARMLESS = [
    "max_token=409600, #token: 123456",
    "SyntaxError: unexpected token: identifier",
    "eos_token='<|endoftext|>'",
    "token=self.token",
    "https://example.com:8443/a@b",
    "commit 1a2b3c4d5e6f7a8b9c0d1a2b3c4d5e6f7a8b9c0d of task-runner",
    "ValueError: max_tokens=128 but token_ids=[101, 2054, 2003], tokenizer='org/Model-2b7x9'",
    "KeyError: 'key'",
    "Cache not found for input keys: Linux-pip-9f86d081884c7d659a2f",
    "KeyError: 'model.layers.0.self_attn.k_proj.weight'",
    "pass_rate=0.987654, cache_key=9f86d081884c7d659a2f, sort_key='created_at'",
    "Decode batch. #running-req: 1, #token: 1234567, token usage: 0.01, gen throughput (token/s): 51.20",
    "--- PASS: TestParse2x9/empty (0.00s)",
    "PASS: test_utf8_to_utf16",
    "tests/test_token.py::test_api_key[fp8e4m3fn] FAILED",
    "src/secret.rs:12:5: error: cannot find auth::token::parse",
    "jwt.InvalidTokenError: Signature verification failed",
    "cryptography.fernet.InvalidToken: decryption went wrong",
    'FATAL: password authentication failed for user "ci"',
    'Error: secret "registry-login" not found',
    "error: the argument --api-key is required",
    "could not read Password for 'https://example.com': terminal prompts disabled",
    "SyntaxError: Unexpected token 'export'",
    "def login(password: str, token: str | None = None):",
    "password = getpass()",
    'api_key = os.environ["API_KEY"]',
    "connect(password=password, token=args.token)",
    "token: ${{ secrets.DEPLOY_TOKEN }}",
    "PASSWORD=$DB_PASSWORD PWD=/home/runner/work TOKEN_FILE=/run/token",
    "persist-credentials: false",
    "api_key=None, admin_api_key=None, forward_pass=decode",
    "docker run -p 8080:80 -u 1000:1000 mysql",
    "docker://alpine:3.19@sha256:1a2b3c4d5e6f",
    "Authorization failed: check your settings",
    "sk-1234-fix-the-Login-page-layout",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db",
    "- name: MAX_TOKENS\n  value: 4096",
    "restore-keys: |\n  Linux-pip-9f86d081884c7d659a2f",
    "password:\n  required: true",
    "if not password:\n    raise",
    "Password:\nAborted",
    "echo $PASSWORD | docker login --password-stdin",
    '"--no-password",\n"--verbose",',
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_masked_and_lines_stay(text):
    masked = redact(f"İ before\n{text}\nafter")
    assert "Zq7" not in masked
    assert masked.startswith("İ before\n") and masked.endswith("\nafter")
    assert masked.count("\n") == text.count("\n") + 2


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("seed", range(10))
def test_a_stream_gives_the_same_wherever_it_is_cut(seed):
    rng = random.Random(seed)
    text = "\n".join(rng.choices(SECRETS + HARMLESS * 9, k=200))
    data = b"\xff\n" + text.encode()
    cuts = sorted(rng.sample(range(len(data)), 100))
    chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert b"".join(redact_chunks(chunks, rng.randrange(1, 999))) == b"\xff\n" + redact(text).encode()


def test_no_field_of_a_reading_holds_a_secret(read):
    error = f"fatal: unable to access 'https://a:{MADE_UP}@example.com/': Could not resolve host: example.com"
    reading = read(failed(*SECRETS, error, script=f"deploy --token {MADE_UP}"))
    assert reading.failures[0].class_ == "network"
    assert "Zq7" not in reading.model_dump_json()


@pytest.mark.parametrize("seed", range(2))
def test_every_name_syntax_and_value_is_masked_once_and_for_all(seed):
    lines, secrets = zip(*forms(seed), strict=True)
    masked = redact("\n".join(lines))
    assert [line for line, secret in zip(masked.split("\n"), secrets, strict=True) if secret in line] == []
    assert redact(masked) == masked
    assert b"".join(redact_chunks(["\n".join(lines).encode()])).decode() == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Config(password=hunter2, port=1)", "Config(password=***, port=1)"),
        ("['serve', '--api-key', 'a b', '--tp', '2']", "['serve', '--api-key', '***', '--tp', '2']"),
        ("https://example.com/?key=abcd&page=2: 403", "https://example.com/?key=***&page=2: 403"),
        ("postgresql://u:a/b@db/app refused", "postgresql://u:***@db/app refused"),
        ("it sets `DB_PASS=ab(c` in `a.py`", "it sets `DB_PASS=***` in `a.py`"),
        (r'{"password": "a\"b", "c": 1}', '{"password": "***", "c": 1}'),
        ("WANDB_KEY=v run --token=v", "WANDB_KEY=*** run --token=***"),
        ("  password: correct horse battery", "  password: ***"),
        ('<a:Password Type="text">v</a:Password>', '<a:Password Type="text">***</a:Password>'),
        ("Authorization: Custom abcdefghijkl", "Authorization: Custom ***"),
        ("sshpass -p abc ssh -p 22 host", "sshpass -p *** ssh -p 22 host"),
    ],
)
def test_what_surrounds_a_secret_stays(text, masked):
    assert redact(text) == masked


@pytest.mark.parametrize("sign", "+- ")
def test_a_private_key_in_a_patch_keeps_its_signs(sign):
    masked = redact("\n".join(sign + line for line in KEY.split("\n")))
    assert masked.split("\n")[1:3] == [f"{sign}***"] * 2


def test_json_stays_json():
    document = {"a": [*SECRETS, "-----BEGIN PRIVATE KEY-----"], "token": "stays123", "b": HARMLESS}
    masked = json.loads(redact_json(json.dumps(document)))
    assert masked == document | {"a": list(map(redact, document["a"]))}


@pytest.mark.parametrize(
    "lead", ["", "+", "E       ", "2026-01-02T03:04:05.0000000Z ", "[2026-01-02T03:04:05Z] "]
)
@pytest.mark.parametrize("text", NAMED_ABOVE)
def test_a_secret_that_is_named_above_is_masked_however_it_is_read(text, lead):
    text = "".join(f"{lead}{line}\n" for line in text.split("\n"))
    masked = redact(text)
    assert "Zq7" not in masked and masked.count("stays") == text.count("stays")
    assert b"".join(redact_chunks(text.encode().splitlines(keepends=True), 1)).decode() == masked
    log = LogText(io.BytesIO(text.encode()))
    list(log.chunks())
    assert not [number for number in range(1, log.last + 1) if "Zq7" in log.at(number)]


def test_a_patch_that_changes_a_named_value_shows_neither():
    assert (
        redact(" - name: TOKEN\n-  value: old\n+  value: new")
        == " - name: TOKEN\n-  value: ***\n+  value: ***"
    )
