import java.util.concurrent.locks.ReentrantLock;

/** Handlers that a planted cause holds up: "monitor", "lock" or "collection". */
public class Contend {
	static final ReentrantLock LOCK = new ReentrantLock(true);
	static Object[] heap;

	static void rebuildIndex() {
		Tree.sink = Tree.spin(Tree.sink, 30000000);
	}

	static synchronized void inMonitor(boolean isSlow) {
		if (isSlow)
			rebuildIndex();
	}

	static void inLock(boolean isSlow) {
		LOCK.lock();
		if (isSlow)
			rebuildIndex();
		LOCK.unlock();
	}

	static void step(String cause, boolean isSlow) {
		if (cause.equals("monitor"))
			inMonitor(isSlow);
		else if (cause.equals("lock"))
			inLock(isSlow);
		else if (isSlow)
			System.gc();
		else
			Tree.shares();
	}

	public static void main(String[] arguments) throws Exception {
		if (arguments[0].equals("collection")) {
			heap = new Object[1000000];
			java.util.Arrays.setAll(heap, i -> new int[2]);
		}
		for (int i = 0; i < 4; i++) {
			boolean isSlow = i == 0;

			Waits.start(isSlow ? "background-maintenance" : "request-handler-thread-" + i, () -> {
				for (;; Thread.sleep(isSlow ? 10 : 1))
					step(arguments[0], isSlow);
			});
		}
		Thread.sleep(300);
		System.out.println("ready");
		while (System.in.read() >= 0)
			;
	}
}
