"""Ruby frames, against Debian's stripped build and known call trees."""

import os
import re

import pytest

import rubies
from profiling import run, wait_until
from rubies import DEBIAN_RUBY, SCRIPTS, has, own
from runtimes import in_order
from stored import KEEPING, history

ONE_METHOD = "class Box; def fill = (i = 0; i += 1 while i < 10_000_000); end; Box.new.fill"
FILL = "Box#fill (-e)"


@pytest.fixture(scope="module")
def calls(daemon, tmp_path_factory):
    return rubies.record_calls(daemon, DEBIAN_RUBY,
                               rubies.build_extension(tmp_path_factory.mktemp("ruby")))


def test_ruby_methods_stand_in_call_order(calls):
    rubies.check_call_trees(calls)


def test_ruby_stacks_are_whole_or_marked(calls):
    rubies.check_whole(calls)


def test_native_frames_stand_between_ruby_ones(calls):
    rubies.check_native_frames(calls)


def test_what_is_made_at_a_reused_address_has_its_own_name(calls):
    rubies.check_reused_addresses(calls)


def test_ruby_lines_are_those_of_the_calls(calls):
    rubies.check_lines(calls)


def test_the_interpreter_is_shown_only_when_asked_for(calls):
    assert not calls.count(lambda line: own(line) and "rb_vm_exec" in line.frames)
    assert calls.with_interpreter().share(
        lambda line: in_order(line.frames, "rb_vm_exec", "Array#each", "rb_ary_each", "rb_vm_exec",
                              "block in Shop::Orders#run"),
        has("block (2 levels) in Shop::Orders#run (orders.rb)")) > 0.9


def test_a_glob_matches_a_methods_bare_name(calls):
    stacks = calls.export("--folded", "--focus", "price").splitlines()
    assert stacks and all("Shop::Pricing#price" in stack for stack in stacks)


def test_each_wait_has_its_reason_and_each_lock_its_holder(daemon, processes):
    rubies.check_waits(daemon, processes, DEBIAN_RUBY)


def test_why_finds_the_slow_holder_and_leaves_out_idle_workers(daemon, processes):
    rubies.check_why(daemon, processes, DEBIAN_RUBY)


def test_ruby_in_a_container_and_in_the_history(start_daemon, processes):
    daemon = start_daemon(*KEEPING)
    processes.start_ready("unshare", "-pfm", "--kill-child", "--mount-proc", *DEBIAN_RUBY,
                          SCRIPTS / "shares.rb")
    wait_until(lambda: history(daemon).count(lambda line: in_order(
        line.frames, "<main> (shares.rb)", "Object#large (shares.rb)", "Object#spin (shares.rb)")),
        "the history has Ruby frames")


def test_an_unknown_ruby_has_native_frames_and_one_warning(daemon, tmp_path):
    name, path = re.search(r"(libruby\S+) => (\S+)", run("ldd", "/usr/bin/ruby").stdout).groups()
    with open(path, "rb") as library:
        (tmp_path / name).write_bytes(re.sub(rb"ruby \d\.\d\.", b"ruby 9.9.", library.read()))
    profile = daemon.record(*DEBIAN_RUBY, "-e", ONE_METHOD,
                            env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert profile.count(has("ruby_run_node"))
    assert not profile.count(has(FILL))
    assert profile.result.stderr.count("is a build of Ruby that thprof cannot read") == 1
