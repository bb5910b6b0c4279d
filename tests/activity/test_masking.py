import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.activity.excerpting import beginning, ending
from apps.core.secrets import MASK, mask_secrets

RANDOM = "Zq7" * 12  # built here, so that no scanner takes this file for a leak


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("no, use {} instead", f"sk-ant-api03-{RANDOM}"),
        ("no, use {}.", f"ghp_{RANDOM}"),
        ("id {}", "AKIA" + "Q7" * 8),
        ("{}", f"eyJ{RANDOM}.{RANDOM}.{RANDOM}"),
        ("postgres://app:{}@db/shop", "p@ss-word"),
        ("curl -H 'Authorization: Bearer {}' x", "abcdef"),
        ("curl -u admin:{} x", "letmein"),
        ("mysql -u root -p{} shop", "letmein"),
        ("export AWS_SECRET_ACCESS_KEY={}", f"/{RANDOM}+a"),
        ("DB_PASSWORD={} make", "swordfish"),
        ("password={}", "$ecr3t!pw"),
        ('{{"apiKey": {}}}', '"blue horse"'),
        ("no, the password is {} now", "hunter2"),
        ("the password for staging is {}", "Tr0ub4dor"),
        ("the secret token is {}", RANDOM),
        ("deploy --token {}", RANDOM),
        ("key:\n{}\nends", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_goes_and_the_words_around_it_stay(around, secret):
    assert mask_secrets(around.format(secret)) == around.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "No, the password is wrong",
        "token = read_token()",
        "password: str",
        "use API_KEY=$API_KEY or secret=${VAULT_SECRET}",
        "api_key = settings.API_KEY",
        "max_tokens=4096 and primary_key=True",
        "revert 3f2a9c1d5e7b8a6f4c2d1e0f9a8b7c6d5e4f3a2b",
        "edit task-queue-configuration-defaults.md",
        "the token is in config/tokens_v2.yaml",
        "open http://localhost:8000/users/@me",
    ],
)
def test_ordinary_talk_about_code_is_left_alone(text):
    assert mask_secrets(text) == text


def test_a_secret_that_a_cut_would_split_is_masked_first():
    assert "Zq7" not in beginning(f"{'x ' * 92}ghp_{RANDOM}", 200)
    assert "Zq7" not in ending(f"ghp_{RANDOM}{' x' * 290}", 600)


@given(
    st.lists(st.sampled_from(["password", "TOKEN", "=", ": ", " is ", " ", '"', "://", "@", RANDOM, "ghp_"]))
)
def test_masking_twice_changes_nothing_more(parts):
    once = mask_secrets("".join(parts))
    assert mask_secrets(once) == once
