import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A thread in each kind of wait, for good. With the argument "deadlock", also two deadlocks. */
public class Waits {
	static class Ledger {
	}

	interface Job {
		void run() throws Exception;
	}

	static final Ledger LEDGER = new Ledger();
	static final ReentrantLock LOCK = new ReentrantLock();
	static final ReentrantReadWriteLock TABLE = new ReentrantReadWriteLock();
	static volatile boolean isWarm;

	static Thread start(String name, Job job) {
		Thread thread = new Thread(() -> {
			try {
				job.run();
			} catch (Exception e) {
				throw new IllegalStateException(e);
			}
		}, name);

		thread.setDaemon(true);
		thread.start();
		return thread;
	}

	/* Starts a thread, and returns once it waits. */
	static void block(String name, Job job) throws Exception {
		for (Thread thread = start(name, job); thread.getState() == Thread.State.RUNNABLE;)
			Thread.sleep(5);
	}

	static void audit() throws Exception {
		synchronized (LEDGER) {
			LOCK.lock();
			TABLE.writeLock().lock();
			Thread.sleep(1000000);
		}
	}

	static void post() {
		synchronized (LEDGER) {
			isWarm = true;
		}
	}

	/* These are compiled, and inlined into one another, by the time that they block. */
	static int inner(int round) {
		if (round % 64 == 0)
			LockSupport.parkNanos(isWarm ? Long.MAX_VALUE / 2 : 0);
		return round + 1;
	}

	static int middle(int round) {
		return inner(round);
	}

	static void compiled() {
		for (int round = 0;;)
			round = middle(round);
	}

	/* Loading a second Shape deoptimises the frames that took the first for the only one. */
	static class Shape {
		int sides() { return 0; }
	}

	static class Square extends Shape {
		int sides() { return 4; }
	}

	static int measure(Shape shape, int round) {
		int next = middle(round);

		return next + shape.sides();
	}

	static void deoptimised() {
		Shape shape = new Shape();

		for (int round = 0;;)
			round = measure(shape, round);
	}

	static void transfer(Object from, Object to, CountDownLatch both) throws Exception {
		synchronized (from) {
			both.countDown();
			both.await();
			synchronized (to) {
				isWarm = true;
			}
		}
	}

	static void swap(ReentrantLock from, ReentrantLock to, CountDownLatch both) throws Exception {
		from.lock();
		both.countDown();
		both.await();
		to.lock();
	}

	static void deadlock() {
		Object a = new Ledger(), b = new Ledger();
		ReentrantLock c = new ReentrantLock(), d = new ReentrantLock();
		CountDownLatch all = new CountDownLatch(4);

		start("transfer-from-a-to-b", () -> transfer(a, b, all));
		start("transfer-from-b-to-a", () -> transfer(b, a, all));
		start("swapping-from-c-to-d", () -> swap(c, d, all));
		start("swapping-from-d-to-c", () -> swap(d, c, all));
	}

	static void pool() {
		AtomicInteger count = new AtomicInteger();

		((ThreadPoolExecutor)Executors.newFixedThreadPool(4, job -> {
			Thread thread = new Thread(job, "http-nio-8080-exec-" + count.incrementAndGet());

			thread.setDaemon(true);
			return thread;
		})).prestartAllCoreThreads();
	}

	public static void main(String[] arguments) throws Exception {
		start("parks-in-compiled-code", Waits::compiled);
		start("parks-in-deoptimised-code", Waits::deoptimised);
		block("holds-all-locks-and-sleeps", Waits::audit);
		block("enters-the-monitor", Waits::post);
		block("takes-the-reentrant-lock", LOCK::lock);
		block("takes-the-read-lock", () -> TABLE.readLock().lock());
		block("awaits-a-latch", () -> new CountDownLatch(1).await());
		block("waits-\u00e4\u4e16\ud83d\ude00-on-an-object", () -> {
			synchronized (Waits.class) {
				Waits.class.wait();
			}
		});
		pool();
		if (arguments.length > 0)
			deadlock();
		Thread.sleep(600);
		isWarm = true;
		Thread.sleep(100);
		Class.forName("Waits$Square").getDeclaredConstructor().newInstance();
		System.out.println("ready");
		while (System.in.read() >= 0)
			;
	}
}
