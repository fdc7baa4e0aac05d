"""Text that a program has moved to the kernel's reserved huge pages."""


def test_text_on_hugetlbfs_in_a_program_on_overlayfs(served):
    folded = served.run("""
        set_sysctl vm.nr_hugepages 2
        modprobe overlay
        mkdir lower upper work merged
        cp /usr/local/bin/moving-huge lower
        unshare --mount sh -c '
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged &&
            thprofctl record -F 199 -- merged/moving-huge huge part'
        thprofctl export --folded --user-only
    """)

    assert ";main;move_and_compute;outer;inner " in folded
    assert "anon_hugepage" not in folded and "[anonymous]" not in folded
