import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Deflater;

/** A pool that is mostly idle, and four workers of which one also compresses. */
public class Pools {
	static volatile long sink;

	static void work(boolean compresses) {
		byte[] input = new byte[1 << 18], output = new byte[1 << 18];
		Deflater deflater = new Deflater(9);

		for (;;) {
			for (int i = 0; i < 100000; i++)
				sink += i;
			if (compresses) {
				deflater.reset();
				deflater.setInput(input);
				deflater.finish();
				deflater.deflate(output);
			}
		}
	}

	public static void main(String[] arguments) throws InterruptedException {
		ExecutorService pool = Executors.newFixedThreadPool(4);

		for (int i = 0; i < 4 && arguments.length > 0; i++) {
			boolean compresses = i == 3;

			new Thread(() -> work(compresses), "worker-" + i).start();
		}
		for (int turn = 0;; turn++) {
			pool.execute(() -> sink++);
			Thread.sleep(50);
			if (turn == 8)
				System.out.println("ready");
		}
	}
}
