import java.io.DataInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Loads one class after another, each unloaded before the next takes its memory. They differ only
 * in their number, and that modulo 3 says which method calls them.
 */
public class Unload extends ClassLoader {
	public static class Made0000 implements Runnable {
		public void run() {
			long value = Tree.sink;

			for (int i = 0; i < 150000; i++)
				value = value * 31 + (value >>> 7);
			Tree.sink = value;
		}
	}

	static void call0(Runnable made) { made.run(); }
	static void call1(Runnable made) { made.run(); }
	static void call2(Runnable made) { made.run(); }

	static void runNumber(String template, int number) throws Exception {
		byte[] bytes = template.replace("Made0000", String.format("Made%04d", number))
			.getBytes(StandardCharsets.ISO_8859_1);
		Runnable made = (Runnable)new Unload().defineClass(null, bytes, 0, bytes.length)
			.getConstructor().newInstance();

		for (int i = 0; i < 4; i++)
			if (number % 3 == 0)
				call0(made);
			else if (number % 3 == 1)
				call1(made);
			else
				call2(made);
	}

	public static void main(String[] arguments) throws Exception {
		InputStream in = Unload.class.getResourceAsStream("Unload$Made0000.class");
		byte[] bytes = new byte[in.available()];

		new DataInputStream(in).readFully(bytes);
		Waits.start("loader", () -> {
			for (int number = 1;; number = number % 9999 + 1) {
				runNumber(new String(bytes, StandardCharsets.ISO_8859_1), number);
				System.gc();
			}
		});
		System.out.println("ready");
		while (System.in.read() >= 0)
			;
	}
}
