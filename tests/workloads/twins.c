/* Two functions with the same code, for a linker to fold. */

/* Not static: gold keeps no symbol of a static function that it has folded away. */
void seldom(long amount);
void often(long amount);

static volatile long sum;

__attribute__((noipa)) void seldom(long amount)
{
	sum += 3 * amount;
}

__attribute__((noipa)) void often(long amount)
{
	sum += 3 * amount;
}

int main(void)
{
	for (long i = 0; i < 300; i++)
		often(i);
	for (long i = 0; i < 10; i++)
		seldom(i);
	return 0;
}
