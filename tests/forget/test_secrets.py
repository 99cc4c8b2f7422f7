import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.text.secrets import REDACTED, redact

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5F6g7H8i9J0" * 2
PEM_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    "secret",
    [
        *(
            prefix + RANDOM
            for prefix in (
                "sk-",
                "sk-proj-",
                "sk-ant-api03-",
                "sk_live_",
                "ghp_",
                "hf_",
                "xoxb-",
                "AIza",
                "mtk_",
            )
        ),
        "sk-" + "abcdefghijklmnopqrstuvwxyz",
        "AKIA" + "ABCDEFGH23456789",
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"{BEGIN}\n{PEM_BODY}\n{END}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{PEM_BODY}\n{END}",
        f"{BEGIN}\n{PEM_BODY}",
        "4242 4242 4242 4242",
        "4111-1111-1111-1111",
        "5555555555554444",
        "3782 822463 10005",
        "４２４２４２４２４２４２４２４２",
    ],
)
def test_a_secret_goes_and_the_words_around_it_stay(secret):
    assert redact(f"Use {secret} for it, 12 times.") == f"Use {REDACTED} for it, 12 times."


@pytest.mark.parametrize(
    "lead", ["API_KEY=", 'api_key: "', "my api key is ", "Authorization: Bearer ", "client_secret = '"]
)
def test_a_key_of_no_known_make_is_told_by_its_name(lead):
    assert redact(f"{lead}{RANDOM} ok") == f"{lead}{REDACTED} ok"


def test_a_card_is_found_beside_its_expiry_date():
    assert redact("4242 4242 4242 4242 12 29") == f"{REDACTED} 12 29"


@pytest.mark.parametrize(
    "text",
    [
        "My locker code is 739154 and my phone is +49 151 2345 67890.",
        "Order 4242 4242 4242 4243 has shipped.",
        "It took 0.4242424242424242 seconds, at 1735689600000.",
        "Try sk-learn-compatible-estimators or the risk-assessment-framework-2024.",
        "Commit 9b5ad71b2ce5302211f9c61530b329a4922fc6a4 fixes the token bucket.",
        f"What does {BEGIN} mean?",
        "Kubernetes secret prod-db-credentials-v2",
        "token = get_oauth2_token_from_env()",
        "secret: myServiceAccountToken2, and npm_config_user_agent_v2",
        "Quarterly sales: 4200 4350 4100 4480",
        "Visitors: 4211 977 5120 4242 4242 4242 4242 3310 2954 1877",
        "The secret is understanding-your-customers.",
    ],
)
def test_ordinary_text_is_stored_as_it_is(text):
    assert redact(text) == text


@given(
    st.lists(
        st.sampled_from([BEGIN, END, "sk-", "token=", RANDOM, "4242", " ", "-", "\n"]) | st.text(max_size=4)
    )
)
def test_redacting_twice_changes_nothing(parts):
    once = redact("".join(parts))
    assert redact(once) == once


def test_random_keys_are_never_taken_for_names():
    rng = random.Random(7)
    for alphabet in (
        string.ascii_letters + string.digits,
        string.ascii_lowercase + string.digits,
        "0123456789abcdef",
    ):
        keys = ["7" + "".join(rng.choices(alphabet, k=30)) + "x" for _ in range(300)]
        assert [key for key in keys if redact(f"token={key}") != f"token={REDACTED}"] == []
