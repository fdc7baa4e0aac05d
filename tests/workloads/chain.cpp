// The call chain of chain.c, with names that need demangling.
#include <ctime>

namespace shop
{

template <typename T> struct Basket {
	__attribute__((noinline)) T total(long turns) const
	{
		for (long i = 0; i < turns; i++)
			__asm__ volatile("");
		return T();
	}
};

struct Till {
	__attribute__((noinline)) void operator()(const Basket<int> &basket)
	{
		while (std::clock() < CLOCKS_PER_SEC / 4)
			basket.total(300000);
	}
};

} // namespace shop

int main()
{
	shop::Till()(shop::Basket<int>());
}
