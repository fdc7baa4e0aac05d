// The shapes that the modules share. Times are nanoseconds, from the profile's start.
// Threads, functions ("code"), frames, nodes and pools are known by their places in their lists.

/** What tables.c writes. Every string in it is untrusted. */
interface Tables {
	version: string;
	target: string;
	host: string;
	grouping: 'pool' | 'name' | 'process' | 'unit';
	/** Since the epoch. */
	start: number;
	/** How long after its source the profile starts, as with --from. Times are shown with it. */
	offset: number;
	/** 0 if the samples have no moments, and so no timeline. */
	duration: number;
	period: number;
	/** Whether samples stand for a time, and not only a count. */
	timed: boolean;
	wall: boolean;
	/** Whether samples stand for bytes, which no stretch of time goes with. */
	memory: boolean;
	/** Only on the page of "thprofctl diff"; see diff.js. Each side's costs take its factor. */
	diff?: { title: string, description: string, factors: [before: number, after: number] };
	/** Whether every moment of a thread's life is in some sample. */
	gapless: boolean;
	/** Whether it is a part of the daemon's history. */
	history: boolean;
	nodes: number;
	filters: string[];
	quality: Quality;
	threads: Thread[];
	counts: number[];
	reasons: string[];
	wakers: Named[];
	/** The first is empty. */
	titles: string[];
	functions: Code[];
	/** A frame has a name of its own only if it is one line of its function. */
	frames: { code: number, name?: string }[];
	calls: { thread: number, code: number, count: number }[];
	/** How many threads were examined for outliers. */
	compared: number;
	outliers: Outlier[];
	incidents: Incident[];
	/** Where the history was not recorded. They may reach past the axis. */
	gaps: Span[];
	/** Only if the waits could be followed to their causes. */
	waits?: WaitTables;
}

interface Incident {
	kind: 'stall' | 'cpu' | 'starved' | 'oom';
	process: string;
	summary: string;
	from: number;
	to: number;
}

/** What waits.c writes. */
interface WaitTables {
	chains: Chain[];
	texts: string[];
	holders: Holder[];
	/** The node of the parts that have no stack. */
	noFrames: number;
}

/** See struct wait_chain. */
interface Chain {
	kind: number;
	/** Of the waiter. Its place only tells one function from another. */
	place: number;
	state: number;
	reason: number;
	/** Who held the wait up, and so on to the culprit. A long chain lacks its middle. */
	holders: number[];
	/** See struct way. They only tell locks with names apart, and the hops before the culprit. */
	lock?: number;
	way?: number;
	/** The texts before the culprits, the same for waits in several places, and after them. */
	start: number;
	widerStart?: number;
	rest?: number;
	/** Whether the culprit was running. */
	ran?: boolean;
	doubtful?: boolean;
	hasWaitersStack?: boolean;
}

interface Holder extends Named {
	pool: string;
	process: string;
	/** Its place among the threads, or -1. */
	lane: number;
}

/** The parts of all waits, in the order of their samples. */
interface Parts {
	/** By sample: where its parts begin. */
	first: Uint32Array;
	chain: Uint32Array;
	/** The culprit's stack. */
	node: Uint32Array;
	ns: Float64Array;
}

/** Which samples are selected. */
type Scope = Pick<State, 'threads' | 'range' | 'bands' | 'title'>;

interface Cause {
	scope: Scope;
	ns: number;
	doubtful: boolean;
	/** With their times. */
	chains: Map<number, number>;
	/** Only if one wait is followed. The chains are then all that go through its holder. */
	followed?: Followed;
}

interface Followed {
	link: Link;
	/** The stretches for which the link's first holder held the wait up, in their order. */
	held: Span[];
	/** Whether the page has that thread's own samples, and so shows them. */
	isSampled: boolean;
}

/** One wait, and the threads that held it up for some stretch. */
interface Link {
	waiter: number;
	holders: Holder[];
	span: Span;
	/** The function that the last of them was in, and words such as " ran rebuild". */
	code: number | null;
	doing: string;
}

interface Quality {
	known: boolean;
	delivered: number;
	whole: number;
	named: number;
	missingSymbols: string;
	lost: number;
	/** As "thprofctl report" writes them. */
	shares: { whole: string, named: string };
	/** How the samples differ from the kernel's CPU time; empty if they do not. */
	mismatch: string;
	freeing: string;
	/** What was lost to make a large profile fit; empty if nothing was. */
	reduction: string;
	whyTruncated: [string, number][];
	whyLost: [string, number][];
}

interface Named {
	name: string;
	tid: number;
	/** How many earlier threads had this tid. */
	reuse: number;
}

interface Thread extends Named {
	pool: string;
	process: string; // its main title, shortened, if it has one
	title?: string;
	/** The name of its process, whatever its titles. */
	program: string;
	unit: string;
	pid: number;
	samples: number;
	peerSet: number;
}

interface Code {
	name: string;
	kind: 'native' | 'kernel' | 'inlined' | 'jit' | 'python' | 'marker' | 'java' |
		'javascript' | 'php' | 'ruby';
	module: string;
	/** Without its package and file, if that is another name. */
	brief?: string;
	/** Whether its name is only an address. */
	unnamed?: boolean;
	/** Plumbing is the program's own, but only waits or wakes for its caller. */
	role: 'own' | 'plumbing' | 'library';
}

interface Outlier {
	thread: number;
	code: number;
	peers: number;
	isTotal: boolean;
	share: number;
	peerShare: number;
}

/** The tree of all stacks. The root is 0, and a parent comes before its children. */
interface CallTree {
	parent: Uint32Array;
	frame: Uint32Array;
	code: Uint32Array;
	/** The node that has this one's own time: for a wait, the function that waited. */
	owner: Uint32Array;
	firstChild: Uint32Array;
	nextSibling: Uint32Array;
	/** 1 unless the node's function is also among its callers. */
	outermost: Uint8Array;
}

/** Thread by thread, and in time order within each. */
interface Samples {
	/** Where each thread's samples begin, and at last where all end. */
	first: Uint32Array;
	/** When it ended. */
	time: Float64Array;
	/** The time that it stands for, or its count if the profile is not timed. */
	cost: Float64Array;
	/** Places in Tables.counts, Tables.reasons, Tables.wakers and Tables.titles. */
	count: Uint32Array;
	reason: Uint8Array;
	waker: Uint32Array;
	title: Uint32Array;
	node: Uint32Array;
	band: Uint8Array;
}

/** A colour of the timeline: a state, or a kind of code. */
interface Band {
	/** In the URL, and the name of its colour. */
	key: string;
	name: string;
	meaning: string;
}

interface Pool {
	name: string;
	process: string;
	threads: number[];
}

interface Profile {
	tables: Tables;
	tree: CallTree;
	samples: Samples;
	parts: Parts | null;
	bands: Band[];
	pools: Pool[];
}

type Span = [from: number, to: number];

/** All that the user has chosen. A change replaces members, so they compare by identity. */
interface State {
	/** None means all. */
	threads: number[];
	/** The other side of a comparison. */
	versus: number[];
	range: Span | null;
	/** What the timeline is zoomed to. */
	axis: Span | null;
	/** None means all but the quiet ones. */
	bands: number[];
	/** Unless it is empty, only the samples count whose title passes this filter. */
	title: string;
	/** A chain of the cause that is shown. Any other change of the selection drops it. */
	cause: number | null;
	/** If the cause was chosen by a click on a wait: when. */
	moment: number | null;
	/** The frames from the flame graph's root to the box that fills its width. */
	zoom: number[];
	inverted: boolean;
	search: string;
	/** The function whose callers and callees are shown. */
	chosen: number | null;
	sort: string;
	/** The pools that are not folded as they were at first. */
	toggled: number[];
	/** The timeline shows the threads with this in their names. */
	filter: string;
	/** The pools that are folded under this filter. */
	closed: number[];
	/** What the last step has to tell. It is not in the address. */
	notice: string;
	theme: '' | 'light' | 'dark';
}

/** By function. */
interface FunctionCosts {
	codeSelf: Float64Array;
	codeTotal: Float64Array;
}

/** The sums of some threads' samples. */
interface Totals extends FunctionCosts {
	/** By node: the samples that end there, and those in or under it. */
	selfCost: Float64Array;
	selfCount: Float64Array;
	totalCost: Float64Array;
	totalCount: Float64Array;
	/** By band, also for those that are not selected. */
	bandCost: Float64Array;
}

interface Match {
	/** By frame and by function: 1 for a match. */
	frames: Uint8Array;
	codes: Uint8Array;
	error: string;
}

/** A box of the flame graph. */
interface Box {
	/** -1 for the root, and lower for a merged box. */
	frame: number;
	cost: number;
	count: number;
	/** By frame. */
	children(): Map<number, Box>;
	/** The part of its cost with a match in it, or in a box under it. */
	matchedCost(match: Match): number;
	/** Adds the cost of each of its stacks, at the number of rows that the stack has under it. */
	addEnds(ends: number[]): void;
}

/** The selection, or one side of a comparison. */
interface Side {
	threads: number[];
	totals: Totals;
	root: Box;
}

/** The state with all that follows from it: what each part of the page is drawn from. */
interface Scene {
	state: State;
	/** While a cause is shown, the first has the stacks of its culprits. */
	sides: Side[];
	/** Worked out only when asked for. */
	causes(): Cause[];
	cause: Cause | undefined;
	link: Link | null;
	/** Of the search. */
	match: Match | null;
	/** What stands out in the flame graph: the chosen function, or else the match. */
	marked: Match | null;
	palette: import('./palette.js').Palette;
}
