"""Python and perf maps under the hardened service, for another user's process."""


def test_python_frames_of_a_running_and_of_a_sleeping_thread(served):
    folded = served.run("""
        cat > /tmp/program.py <<END
import threading, time
def nap(): time.sleep(1000)
def spin():
    while True: pass
open("/tmp/started", "w")
threading.Thread(target=nap, name="a sleeper with a long name").start()
spin()
END
        defer 'rm -f /tmp/program.py /tmp/started'
        setpriv --reuid bob --regid bob --clear-groups python3 -S /tmp/program.py &
        pid=$!
        wait_until test -e /tmp/started
        record_until 20 'spin .program.py' --pid $pid
        thprofctl record --wall -d 500ms --pid $pid
        thprofctl export --folded --per-thread
    """)
    assert "<module> (program.py);spin (program.py)" in folded
    assert any("a sleeper with a long name" in line and ";nap (program.py);" in line
               for line in folded.splitlines())


def test_a_perf_map_in_another_users_tmp(served):
    assert ";generated_[j];called_back" in served.run("""
        setpriv --reuid bob --regid bob --clear-groups generating < <(yes '') > /dev/null &
        defer "rm -f /tmp/perf-$!.map"
        as bob sh -c "umask 077; echo '10000000 8 generated' > /tmp/perf-$!.map"
        record_until 20 generated --pid $!
        thprofctl export --folded
    """)
