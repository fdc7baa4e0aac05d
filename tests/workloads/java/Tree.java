import java.lang.reflect.Method;
import java.util.function.LongUnaryOperator;
import java.util.zip.Deflater;

/**
 * Threads with known call trees, each a way to stress a walk. Arguments choose among them.
 * It prints "ready" once they are compiled, and ends with its input.
 */
public class Tree {
	public static volatile long sink;

	/* Three callers, with 50, 30 and 20 parts of the time. */
	static long spin(long value, int rounds) {
		for (int i = 0; i < rounds; i++)
			value = value * 6364136223846793005L + (value >>> 29);
		return value;
	}

	static long half(long value) {
		return spin(value, 50000) + 1;
	}

	static long third(long value) {
		return spin(value, 30000) + 2;
	}

	static long fifth(long value) {
		return spin(value, 20000) + 3;
	}

	static void shares() {
		sink = fifth(third(half(sink)));
	}

	/* Calls that cannot be inlined and do nearly nothing: prologues, epilogues and stubs. */
	interface Step {
		long next(long value);
	}

	static class Add implements Step {
		public long next(long value) { return value + 3; }
	}

	static class Xor implements Step {
		public long next(long value) { return value ^ 5; }
	}

	static class Copy implements Step {
		final byte[] from = new byte[300], to = new byte[300];

		public long next(long value) {
			System.arraycopy(from, 0, to, 0, 200 + (int)(value & 63));
			return value + System.nanoTime();
		}
	}

	static class Nest implements Step {
		public long next(long value) { return STEPS[(int)(value & 1)].next(value) + 1; }
	}

	static final Step[] STEPS = { new Add(), new Xor(), new Nest(), new Copy() };

	static long dispatch(long value) {
		for (int i = 0; i < 1000; i++)
			value = STEPS[i % 32 == 0 ? 3 : i % 3].next(value);
		return value;
	}

	static void calls() {
		sink = dispatch(sink);
	}

	/* Tests keep every other one of these from being compiled, so that each call is adapted. */
	static long compiledLeaf(long a, long b, long c, long d, long e, long f, long g, long h) {
		return a + b + c + d + e + f + g + h;
	}

	static long interpretedInner(long value) {
		return compiledLeaf(value, 1, 2, 3, 4, 5, 6, 7);
	}

	static long compiledMiddle(long value) {
		return interpretedInner(value) + 1;
	}

	static void interpretedOuter() {
		for (int i = 0; i < 1000; i++)
			sink = compiledMiddle(i);
	}

	/* A lambda, reflection, and native code. */
	static final byte[] TEXT = new byte[1 << 16];

	public static long compress(long value) {
		Deflater deflater = new Deflater();

		deflater.setInput(TEXT);
		deflater.finish();
		value += deflater.deflate(new byte[TEXT.length]);
		deflater.end();
		return value;
	}

	static void layers() {
		LongUnaryOperator reflect = value -> {
			try {
				Method method = Tree.class.getMethod("compress", long.class);

				return (Long)method.invoke(null, value);
			} catch (ReflectiveOperationException e) {
				throw new IllegalStateException(e);
			}
		};

		sink = reflect.applyAsLong(sink);
	}

	static long descend(int depth) {
		return depth == 0 ? spin(sink, 1000000) : descend(depth - 1) + 1;
	}

	static Object[] kept = new Object[1 << 16];

	static void allocate() {
		for (int i = 0; i < kept.length; i++)
			kept[i] = new long[16 + i % 64];
	}

	static void work(String job) {
		switch (job) {
		case "shares": shares(); break;
		case "calls": calls(); break;
		case "adapters": interpretedOuter(); break;
		case "layers": layers(); break;
		case "garbage": allocate(); break;
		default: sink = descend(Integer.parseInt(job));
		}
	}

	public static void main(String[] jobs) throws Exception {
		new java.util.Random(1).nextBytes(TEXT);
		for (String job : jobs) {
			Thread thread = new Thread("a-worker-with-a-long-name-" + job) {
				@Override
				public void run() {
					for (;;)
						work(job);
				}
			};

			thread.setDaemon(true);
			thread.start();
		}
		Thread.sleep(500);
		System.out.println("ready");
		while (System.in.read() >= 0)
			;
	}
}
