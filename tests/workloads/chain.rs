// The call chain of chain.c, with names that need demangling.
mod shop {
    pub struct Basket(pub u64);

    impl Basket {
        #[inline(never)]
        pub fn total(&self) -> u64 {
            (0..200_000_000).fold(0, |sum: u64, _| {
                sum.wrapping_add(unsafe { std::ptr::read_volatile(&self.0) })
            })
        }
    }

    #[inline(never)]
    pub fn till(basket: &Basket) -> u64 {
        basket.total() ^ basket.total().rotate_left(1)
    }
}

fn main() {
    println!("{}", shop::till(&shop::Basket(1)));
}
