// What the pages read of the messages in proto/harrow/v1, as protobuf writes them in JSON: a 64-bit number is a string.

type Values = Record<string, string>;
type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined>;
type Query = Record<string, string | number | string[] | undefined>;

interface Route {
  path: string[];
  query: URLSearchParams;
}

interface Page {
  title: string;
  content: Child;
  // It is drawn again every few seconds.
  isLive?: boolean;
}

// A view is opened once for each address, and returns what draws it.
type View = (route: Route) => () => Promise<Page>;

interface Tally {
  finished: number;
  outcomes: Record<string, number>;
  verdicts: Record<string, number>;
}

interface Run {
  id: string;
  state: string;
  reason: string;
  tasks: number;
  tally?: Tally;
  suites: { name: string }[];
  arch: string;
  image: string;
  baseline_job_id: string;
}

interface Job {
  id: string;
  name: string;
  state: string;
  reason: string;
  tasks: number;
  tally?: Tally;
  params: Values;
  submitted_by: string;
  submitted_at: string;
  started_at?: string;
  finished_at?: string;
  rerun_of: string;
  bisection?: Bisection;
  is_partial: boolean;
  is_trial: boolean;
  is_imported: boolean;
  lost: number;
  suspects: number;
  is_held_to_nothing: boolean;
  runs: Run[];
  running: Attempt[];
  forecast?: { finish_at?: string };
  usage?: { devices: number; busy: number };
}

interface TaskName {
  run: string;
  suite: string;
  variant: Values;
  model: string;
}

interface Task extends TaskName {
  outcome: string;
  verdict: string;
  status: string;
  is_running: boolean;
}

interface Device {
  id: string;
  arch: string;
  name: string;
  card?: number;
  tile?: number;
}

interface Attempt extends TaskName {
  id: string;
  kind: string;
  number: number;
  reason: string;
  agent: string;
  device: Device;
  started_at: string;
  finished_at?: string;
  outcome: string;
  message: string;
  artifacts: { path: string }[];
  is_voided: boolean;
  job_id: string;
  peers: Device[];
  share?: { card_mib: number };
  was_shared: boolean;
  expected_seconds?: number;
  is_overdue: boolean;
  batch_ids: string[];
}

interface Result extends TaskName {
  case: string;
  outcome: string;
  status: string;
  verdict: string;
  message: string;
  note: string;
  signature: string;
  seconds: number;
  metrics: Record<string, number>;
  measurements: Measurement[];
  attempt_id: string;
}

interface Measurement {
  metric: string;
  machine: string;
  level?: { value: number; band: number; machines: Record<string, number> };
  accepted_by: string;
}

interface Search {
  example: Result;
  summary: string;
  is_running: boolean;
  culprit?: { id: string; subject: string };
  repository: string;
  last_good_job_id: string;
  trial_job_ids: string[];
}

interface Bisection {
  is_running: boolean;
  reason: string;
  searches: Search[];
}

interface Cause {
  signature: string;
  verdict: string;
  results: number;
  examples: Result[];
  follows: string;
  place: string;
}

interface Entry {
  job_id: string;
  job_name: string;
  date: string;
  params: Values;
  result: Result;
}

// A level, and the far edge of its band, at one place in a plot.
interface Step {
  index: number;
  level: number;
  edge: number;
  acceptedBy: string;
}

interface Series {
  variant: Values;
  card_model: string;
  entries: Entry[];
  first_bad?: Entry;
  last_good?: Entry;
  lower_is_better: Record<string, boolean>;
}

interface Change {
  kind: string;
  old_result?: Result;
  new_result?: Result;
  metric: string;
}

interface Difference {
  name: string;
  old_value: string;
  new_value: string;
}

interface Geomean {
  suite: string;
  variant: Values;
  metric: string;
  lower_is_better: boolean;
  old_value: number;
  new_value: number;
  models: string[];
  left_out: string[];
}

interface DeviceStatus {
  device: Device;
  state: string;
  attempts: Attempt[];
  reason: string;
  since?: string;
}

interface Agent {
  name: string;
  state: string;
  labels: Values;
  devices: DeviceStatus[];
  version: string;
  since?: string;
  reason: string;
}

interface PoolStatus {
  pool: { name: string; partition: string; max_agents: number };
  allocations: { agent: string; slurm_job: string; state: string; detail: string }[];
  problem: string;
  next_try_at?: string;
}

interface Paged {
  next_page_token: string;
}

interface Responses {
  CompareJobs: Paged & {
    changes: Change[];
    geomeans: Geomean[];
    compared: number;
    params: Difference[];
    versions: Difference[];
  };
  GetHistory: { series: Series[] };
  GetJob: { job: Job };
  ListAgents: Paged & { agents: Agent[] };
  ListAttempts: Paged & { attempts: Attempt[] };
  ListCauses: { causes: Cause[]; total: number };
  ListJobs: Paged & { jobs: Job[] };
  ListPools: { pools: PoolStatus[] };
  ListResults: Paged & { results: Result[] };
  ListTasks: Paged & { tasks: Task[] };
  OpenDashboard: { secret: string };
  ReadLog: { data: string; complete: boolean; size: string };
}
