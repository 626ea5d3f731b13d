"""What the scripts share: a scratch HOME to run agentlink in, and made-up data to run it on.

Importing this also lets a script import the checkout's agentlink.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))
