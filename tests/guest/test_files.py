"""Binaries in places that the hardened service cannot reach by their path."""

from harness.folded import assert_spin_is_whole

RECORD_LAST_JOB = """
    wait_until grep -qx spin /proc/$!/comm
    record_until 100 . --pid $!
    thprofctl export --folded
"""


def test_a_binary_in_another_users_private_home(served):
    assert_spin_is_whole(served.run("""
        install -d -m 700 -o bob /home/bob
        install -m 700 -o bob /usr/local/bin/spin /home/bob
        setpriv --reuid bob --regid bob --clear-groups /home/bob/spin &
    """ + RECORD_LAST_JOB))


def test_a_binary_on_overlayfs_in_a_mount_namespace(served):
    assert_spin_is_whole(served.run("""
        modprobe overlay
        mkdir lower upper work merged
        cp /usr/local/bin/spin lower
        unshare --mount sh -c '
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged &&
            exec merged/spin' &
    """ + RECORD_LAST_JOB))


def test_a_mount_that_held_a_sampled_binary_can_be_unmounted(served):
    assert_spin_is_whole(served.run("""
        mkdir -p /mnt/volume
        mount -t tmpfs tmpfs /mnt/volume
        cp /usr/local/bin/spin /mnt/volume
        /mnt/volume/spin &
        spinner=$!
        wait_until grep -qx spin /proc/$spinner/comm

        # The recording goes on, so that its end is not what releases the file.
        thprofctl record -d 0 --name spin &
        wait_until has_samples 100 .
        kill $spinner
        wait $spinner || true
        wait_until umount /mnt/volume
        kill $!
        wait $!
        thprofctl export --folded
    """))
