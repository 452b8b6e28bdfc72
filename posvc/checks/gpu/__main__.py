import sys

from posvc.checks.gpu.report import prove_card
from posvc.errors import plain_errors

with plain_errors():
    sys.exit(prove_card())
