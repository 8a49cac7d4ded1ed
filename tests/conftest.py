import os
import sys

# On tiny networks, torch's threads mostly spin, and on a busy machine that is fifty times slower.
os.environ["OMP_NUM_THREADS"] = "1"

# Tests start hundreds of processes. Where the environment forbids bytecode, each would compile the source.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

pytest_plugins = [
    "tests.support.browser",
    "tests.support.deployments",
    "tests.support.sharing",
    "tests.support.tiers",
    "tests.support.toy_models",
    "tests.support.toy_papers",
]
