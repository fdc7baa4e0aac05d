import java.util.concurrent.locks.LockSupport;

/** A virtual thread that works far down its stack, and is unmounted again and again. JDK 21 on. */
public class Virtual {
	static volatile long sink;

	static void work() {
		for (;;) {
			LockSupport.parkNanos(1000);
			sink = Tree.spin(sink, 300000);
		}
	}

	/* Once for each depth, so that a frame too many or too few shows. */
	static void descend(int depth, boolean stays) {
		if (depth > 0)
			descend(depth - 1, stays);
		else if (stays)
			work();
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 20000; i++)
			descend(Integer.parseInt(arguments[1]), false);
		Thread.class.getMethod("startVirtualThread", Runnable.class)
			.invoke(null, (Runnable)() -> descend(Integer.parseInt(arguments[0]), true));
		Thread.sleep(500);
		System.out.println("ready");
		while (System.in.read() >= 0)
			;
	}
}
