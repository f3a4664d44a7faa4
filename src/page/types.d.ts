// The data in a page: the JSON report (docs/report.schema.json), and what src/report/page/ adds to it.
// The report's times are seconds; all others are nanoseconds.

type Scalar = string | number | boolean | null;
type Fields = Record<string, Scalar>;
type Figure = number | null;
type Interval = {begin: number; end: number};

interface Finding {
  id: string;
  title: string;
  advice: string;
  range: string | null;
  call_sites: {site: string; callers: string[]; through: string[]}[];
  saves: {wall_s: Figure; cpu_s: Figure; bytes: Figure};
  evidence: Record<string, Scalar | Fields[]>;
}

interface Totals {
  wall_s: Figure;
  cpu_s: Figure;
  device_busy_s: Figure;
  peak_device_bytes: Figure;
  reachable_peak_bytes: Figure;
  verdict: {bound_by: string; text: string};
  findings: Finding[];
  calls: {
    name: string;
    count: Figure;
    wall_s: number;
    cpu_s: Figure;
    cpu_measured_count?: number;
    cpu_estimated_count?: number;
    failures?: number;
  }[];
  kernels: {
    name: string;
    count: Figure;
    device_s: Figure;
    timed_count?: number;
    min_s: Figure;
    median_s: Figure;
    max_s: Figure;
    global_size: number[] | null;
    local_size: number[] | null;
    local_memory_bytes: Figure;
    private_memory_bytes: Figure;
    build_options: string | null;
  }[];
  transfers: {
    name: string;
    direction: string;
    pinned: boolean;
    where: string | null;
    count: number;
    bytes: number;
    copy_s: number;
  }[];
  ranges: {
    name: string;
    count: number;
    wall_s: number;
    waiting_s: number;
    device_s: Figure;
    launch_count: number;
    transfer_bytes: number;
    allocated_bytes: number;
    peak_device_bytes: number;
  }[];
  warnings: string[];
}

interface FrameFigures {
  count: number;
  per_second: number;
  median_s: number;
  p99_s: number;
  longest_s: number;
  mean: {device_s: Figure};
}

interface Stage {
  name: string;
  where: string | null;
  autorun: boolean;
  busy_share: Figure;
  at_fault: boolean;
}

interface ChannelEnd {
  items: Figure;
  common_bytes_per_s: Figure;
  common_blocked_share: Figure;
}

interface Channel {
  name: string;
  from: string | null;
  to: string | null;
  state: 'flowing' | 'full' | 'empty' | 'full-and-empty';
  items_differ: boolean;
  depth: Figure;
  common_window_s: number;
  write: ChannelEnd | null;
  read: ChannelEnd | null;
}

interface Pipeline {
  emulated: boolean;
  stages: Stage[];
  channels: Channel[];
  memory_ports: Fields[];
}

interface RunReport extends Totals {
  file: string;
  host: string;
  command: string[];
  driver_peak_bytes: Figure;
  gpu_s: Figure;
  part: {from_s: number; to_s: number} | null;
  wall_parts: Record<string, Figure>;
  cpu_parts: Record<string, Figure>;
  device_parts: Record<string, Figure>;
  frames: FrameFigures | null;
  peak_allocations: {kind: string; count: number; bytes: number; where: string | null; callers: string[]}[];
  unfinished_calls: {name: string; tid: number; start_s: number; where: string | null}[];
  devices: {name: string; platform: string; driver_version: string}[];
  fixes: {name: string; acted: number; stood_aside_because: string | null}[];
  notes: string[];
  imported: {
    title: string;
    devices: string[];
    transfers: Fields[];
    filters: Fields[];
    tilings: Fields[];
    fallbacks: Fields[];
  } | null;
  pipeline: Pipeline | null;
}

interface MergedReport extends Totals {
  runs: RunReport[];
  slowest_run: number;
}

interface FindingView {
  isFailure: boolean;
  quotation: string;
  command: string;
  run: number;
  runs: string;
  moments: number[]; // Beginnings and ends.
  hasMoreMoments: boolean;
}

interface TrackView {
  kind: 'thread' | 'queue' | 'frames' | 'imported' | 'ranges';
  name: string;
  detail: string;
  process: string;
  states: number[];
  lanes: {slices: number[]}[]; // See lane.js.
}

interface RunView {
  label: string;
  program: string;
  ending: string;
  offset: number;
  length: number;
  peakTime: number;
  tracks: TrackView[];
  texts: string[];
  namePrefixes: string[]; // A narrow label may drop the first of these that fits a function's name.
  held: number[]; // Times and bytes, as is the next.
  needed: number[];
  frames: number[]; // See frames.js.
  reductions: string[];
}

interface PageData {
  report: RunReport | MergedReport;
  findings: FindingView[]; // Beside the report's.
  runs: RunView[];
  slowest: string;
  coverage: string;
  reductions: string[];
}

type Run = {report: RunReport; view: RunView};
type Child = Node | string | null | false | undefined;
