# Three methods that take 60%, 30% and 10% of the time.
def spin(rounds)
  i = 0
  i += 1 while i < rounds
end

def large = spin(2000)
def medium = spin(2000)
def small = spin(2000)

puts "ready"
$stdout.flush
# In a random order, so that no profiler's clock falls into step with them.
loop do
  case rand(10)
  when 0 then small
  when 1, 2, 3 then medium
  else large
  end
end
