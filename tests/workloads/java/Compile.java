import java.util.Arrays;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Runs javac again and again, with the arguments after the first. It prints "ready" after as many
 * seconds as the first says, and then for each line of input how many runs it has made.
 */
public class Compile {
	static volatile long runs;

	public static void main(String[] arguments) throws Exception {
		JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
		String[] options = Arrays.copyOfRange(arguments, 1, arguments.length);
		Thread thread = new Thread(() -> {
			while (compiler.run(null, null, null, options) == 0)
				runs++;
			System.exit(1);
		}, "compiler-of-java-sources");

		thread.setDaemon(true);
		thread.start();
		Thread.sleep(1000 * Long.parseLong(arguments[0]));
		System.out.println("ready");
		for (int read; (read = System.in.read()) >= 0;)
			if (read == '\n')
				System.out.println(runs);
	}
}
