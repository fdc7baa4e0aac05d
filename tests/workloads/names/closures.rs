// Two closures of one function.
fn spin() {
    let mut sum = 0u64;
    for i in 0..3_000_000u64 {
        unsafe { std::ptr::write_volatile(&mut sum, i) };
    }
}

fn main() {
    let first = || spin();
    let second = || spin();
    first();
    second();
}
