import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Locks that change hands: one on a line of input, and one all the time. Also an empty pool. */
public class Turns {
	static final ReentrantLock LOCK = new ReentrantLock(true);
	static final BlockingQueue<Object> POOL = new ArrayBlockingQueue<>(1);

	static void slowQuery() throws Exception {
		Thread.sleep(20);
	}

	static synchronized void audit() throws Exception {
		slowQuery();
	}

	static Object borrowObject() throws Exception {
		return POOL.take();
	}

	public static void main(String[] arguments) throws Exception {
		LOCK.lock();
		Waits.block("heir", () -> {
			LOCK.lock();
			Thread.sleep(1000000);
		});
		Waits.block("victim", LOCK::lock);
		Waits.block("borrower", Turns::borrowObject);
		Waits.start("poller", () -> java.nio.channels.Selector.open().select());
		for (int i = 0; i < 4; i++)
			Waits.start("convoy-" + i, () -> {
				for (;; Thread.sleep(1))
					audit();
			});
		System.out.println("ready");
		System.in.read();
		LOCK.unlock();
		Thread.sleep(1000000);
	}
}
