"""A site that is not under test, which runs the code that a test sends it."""

import ast
import json
import sys
import traceback

names = {}
exec(
    """
import os, signal, time
from contextlib import suppress
from cases.support import *
from django.contrib.auth import login
from django.core.signals import request_started
from django.db import connection, transaction
from shop.models import *
from alsoliked.django import *
from alsoliked.django import signals
from alsoliked.django.models import QueuedWrite
""",
    names,
)
for line in sys.stdin:
    code = ast.parse(json.loads(line))
    last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else ast.Constant(None)
    try:
        exec(ast.unparse(code), names)
        reply = None, eval(ast.unparse(last), names)
    except Exception:
        reply = traceback.format_exc(), None
    print(json.dumps(reply, default=str), flush=True)
