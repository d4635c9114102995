import os

# Every op's result is then held against its shape function.
os.environ["THAW_CHECK_SHAPES"] = "1"
