import java.lang.management.ManagementFactory;
import java.util.zip.Deflater;

/** Java that computes, and that calls zlib. It is compiled by the time it says "ready". */
public class Calls {
	static final byte[] input = new byte[20000], output = new byte[20000];
	static volatile double sink;

	static void compute() {
		for (int i = 0; i < 20000; i++)
			sink += Math.sqrt(i);
	}

	static void compress() {
		Deflater deflater = new Deflater();
		deflater.setInput(input);
		deflater.finish();
		deflater.deflate(output);
		deflater.end();
	}

	static void work(long nanoseconds) {
		var threads = ManagementFactory.getThreadMXBean();
		long end = threads.getCurrentThreadCpuTime() + nanoseconds;
		while (threads.getCurrentThreadCpuTime() < end) {
			compute();
			compress();
		}
	}

	public static void main(String[] arguments) throws Exception {
		work(10_000_000);
		System.out.println("ready");
		System.in.read();
		work(300_000_000);
	}
}
