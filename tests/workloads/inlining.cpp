// Code with nested inlining, across a header too, for the tests of --lines.
#include <algorithm>
#include <cstdlib>
#include <vector>

namespace shapes
{
struct Circle {
	long radius;

	__attribute__((always_inline)) long square() const
	{
		return radius * radius + std::rand();
	}

	__attribute__((always_inline)) long area() const
	{
		return 3 * square() + std::rand();
	}
};

__attribute__((noinline)) long total(std::vector<long> &radii)
{
	long sum = 0;

	std::sort(radii.begin(), radii.end());
	for (long radius : radii)
		sum += Circle{ radius }.area();
	return sum;
}
} // namespace shapes

int main(int argc, char **)
{
	std::vector<long> radii(argc * 100, argc);

	return shapes::total(radii) == 0;
}
