// A thread in each of the standard library's waits.
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::thread;

static MUTEX: Mutex<()> = Mutex::new(());
static RWLOCK: RwLock<()> = RwLock::new(());

fn start(name: &str, wait: fn()) {
    thread::Builder::new().name(name.into()).spawn(wait).unwrap();
}

// After two notices its futex holds what that of a mutex would.
fn await_notice() {
    let (mutex, condition) = (Mutex::new(()), Condvar::new());

    condition.notify_one();
    condition.notify_one();
    drop(condition.wait(mutex.lock().unwrap()));
}

fn await_message() {
    let (_sender, receiver) = mpsc::channel::<()>();

    receiver.recv().unwrap();
}

fn main() {
    let _held = (MUTEX.lock(), RWLOCK.write());

    start("mutex", || drop(MUTEX.lock()));
    start("reader", || drop(RWLOCK.read()));
    start("writer", || drop(RWLOCK.write()));
    start("condvar", await_notice);
    start("channel", await_message);
    println!("ready");
    loop {
        thread::park();
    }
}
