"""The checks of jvms.py, at a rate that an emulated CPU can bear."""

import jvms


def test_every_caller_is_there(daemon, processes):
    jvms.check_call_trees(daemon, processes, jvms.Jdk(), count=3000, rate=199, least=0.98)


def test_stack_agrees_with_jstack(daemon, processes):
    jvms.check_against_jstack(daemon, processes, jvms.Jdk())
