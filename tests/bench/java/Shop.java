import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat with one servlet. The argument is its folder, and it prints its port. */
public class Shop extends HttpServlet {
	@Override
	protected void doGet(HttpServletRequest request, HttpServletResponse response)
		throws IOException {
		int count = Integer.parseInt(request.getParameter("items"));

		response.setContentType("application/json");
		response.getWriter().print(IntStream.range(0, count)
			.mapToObj(item -> String.format("{\"item\": %d, \"price\": %.2f}", item, item * 1.1))
			.sorted().collect(Collectors.joining(", ", "[", "]")));
	}

	public static void main(String[] arguments) throws Exception {
		Tomcat tomcat = new Tomcat();

		tomcat.setBaseDir(arguments[0]);
		tomcat.setPort(0);
		tomcat.getConnector().setProperty("address", "127.0.0.1");

		Context context = tomcat.addContext("", arguments[0]);

		Tomcat.addServlet(context, "shop", new Shop());
		context.addServletMappingDecoded("/", "shop");
		tomcat.start();
		System.out.println(tomcat.getConnector().getLocalPort());
		tomcat.getServer().await();
	}
}
