# Runs a real program once for each line of input, and prints how many nanoseconds that took.
require "fileutils"

def write(path, text)
  FileUtils.mkdir_p(File.dirname(path))
  File.write(path, text)
end

def post(number)
  sections = (1..6).map do |section|
    "## Section #{section}\n\nText with **bold** words and [a link](/#{number}) on {{ page.title }}.\n\n" \
      "* one\n* two\n\n| a | b |\n|---|---|\n| c | d |\n\n```ruby\ndef f(x) = x + #{section}\n```\n"
  end
  "---\nlayout: post\ntitle: Post #{number}\ntags: [t#{number % 5}]\n---\n#{sections.join("\n")}"
end

def jekyll(folder)
  require "jekyll"
  write("#{folder}/_layouts/post.html", <<~HTML)
    <h1>{{ page.title | escape }}</h1>{{ content }}
    {% for post in site.posts %}<a href="{{ post.url }}">{{ post.date | date: "%F" }}</a>{% endfor %}
  HTML
  (1..28).each { write("#{folder}/_posts/2020-01-#{format('%02d', _1)}-post.md", post(_1)) }
  config = Jekyll.configuration("source" => folder, "destination" => "#{folder}/_site",
                                "quiet" => true, "disable_disk_cache" => true)
  lambda do
    Jekyll::Cache.base_cache.each_value(&:clear)
    Jekyll::Site.new(config).process
  end
end

def rdoc(folder)
  require "rdoc/rdoc"
  sources = %w[optparse fileutils].map { $LOAD_PATH.resolve_feature_path(_1).last }
  lambda do
    FileUtils.rm_rf("#{folder}/doc")
    RDoc::RDoc.new.document(["--quiet", "--op", "#{folder}/doc", *sources])
  end
end

# The programs' own messages are dropped.
results = $stdout.dup
results.sync = true
$stdout.reopen(File::NULL)
$VERBOSE = nil
batch = send(ARGV.fetch(0), ARGV.fetch(1))
batch.call
results.puts "ready"
while $stdin.gets
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  batch.call
  results.puts Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - start
end
