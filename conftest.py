"""Every test and notebook is isolated from the user's .env, keys, cloud accounts and logs."""

import atexit
import os
import shutil
import tempfile

USER_SETTING_PREFIXES = (
    "OPENAI_",
    "ANTHROPIC_",
    "AWS_",
    "DUFFEL_",
    "OLLAMA_",
    "ACTOR_MODEL",
    "CRITIC_MODEL",
)
CLOSED_PORT_URL = "http://127.0.0.1:9"

scratch = tempfile.mkdtemp(prefix="lab-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
for name in [
    name for name in os.environ if name.startswith((*USER_SETTING_PREFIXES, "LAB_RECORD_TO"))
]:
    del os.environ[name]
os.environ |= {
    "MODEL_PROVIDER": "replay",
    "PYTHON_DOTENV_DISABLED": "1",
    "LAB_AUDIT_FILE": f"{scratch}/audit.jsonl",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": CLOSED_PORT_URL,
    "OPENAI_BASE_URL": CLOSED_PORT_URL,
    "ANTHROPIC_BASE_URL": CLOSED_PORT_URL,
    "OLLAMA_HOST": CLOSED_PORT_URL,
}
