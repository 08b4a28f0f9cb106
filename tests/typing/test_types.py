import subprocess
import sys
from pathlib import Path


def test_decorated_functions_keep_their_types():
    file = Path(__file__).with_name("decorators.py")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(file)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=file.parents[2])
    assert result.returncode == 0, result.stdout + result.stderr
