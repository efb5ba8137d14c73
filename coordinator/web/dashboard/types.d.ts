// What the pages read of the messages in proto/harrow/v1, as protobuf writes them in JSON: a 64-bit number is a string.

type Values = Record<string, string>;
type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | (() => unknown)>;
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

// The same, for the part of a job's page under its heading.
type Tab = (route: Route) => (job: Job) => Promise<Child>;

// Some of a job's results, as ListResults finds them.
interface ResultList {
  heading: string;
  count: (job: Job) => number;
  // What that counts.
  unit: string;
  request: { filter?: object; lost?: boolean; suspect?: boolean };
  draw: (job: Job, results: Result[]) => Child;
}

interface Caller {
  name: string;
  role: string;
  // A lent secret always has one.
  expires_at: string;
  is_lent: boolean;
}

interface Actor extends Caller {
  secret: string;
}

// Something that changes the farm.
interface Action {
  title: string;
  // On the button that confirms it.
  verb: string;
  // Why they may not, if the page can tell. The coordinator decides in any case.
  obstacle?: (who: Actor) => string | false;
  // What will happen, and the fields that it needs.
  describe: () => Promise<{ content: Child; isPointless?: boolean }>;
  // Returns what to tell the user. It must be safe to repeat.
  perform: (fields: FormData) => Promise<string>;
}

// Which results to accept.
interface Scope {
  filter: object;
  // A cause's signature.
  cause?: string;
}

// Who has accepted some results since their job ran, when and why.
interface Acceptance {
  notes: Child;
  // Nothing of them is left to accept.
  isWhole: boolean;
}

interface DialogStep {
  content: Child;
  // Empty if there is nothing to confirm.
  verb: string;
  // Returns whether that was the last step.
  submit: (fields: FormData) => Promise<boolean>;
}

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
  lost: number;
  against: string;
  geomeans: {
    suite: string;
    variant: Values;
    metric: string;
    finding: string;
    estimate?: Estimate;
    is_paired: boolean;
  }[];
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
  previous_job_id: string;
  commits: { commit: string }[];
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

interface Artifact {
  path: string;
  digest: string;
  size: string;
  withheld: boolean;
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
  artifacts: Artifact[];
  is_voided: boolean;
  job_id: string;
  peers: Device[];
  share?: { card_mib: number };
  was_shared: boolean;
  peak_card_mib?: number;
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
  arch: string;
  attempt_id: string;
}

interface Estimate {
  change: number;
  low: number;
  high: number;
  count: number;
}

interface Measurement {
  metric: string;
  value?: number;
  finding: string;
  pairs?: Estimate;
  since_job_id: string;
  machine: string;
  level?: { value: number; job_id: string; band: number; machines: Record<string, number> };
  accepted_by: string;
  is_accepted_for_all: boolean;
}

interface Expectation {
  suite: string;
  model: string;
  case: string;
  variant: Values;
  labels: Values;
  outcome: string;
  status: string;
  limits: Record<string, number>;
  reason: string;
  expires_at?: string;
  set_by: string;
  set_at: string;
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
  budget_seconds: number;
  card_seconds: number;
  searches: Search[];
}

interface Cause {
  signature: string;
  verdict: string;
  results: number;
  examples: Result[];
  follows: string;
  place: string;
  searches: Search[];
  tasks: number;
  inherited_tasks: number;
  since_job_id: string;
  since?: string;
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
  first_missing?: Entry;
  followed_name: string;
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

interface Nightly {
  name: string;
  jobs: Job[];
  next_at?: string;
  problem: string;
}

interface FoundJob {
  id: string;
  name: string;
  state: string;
  submitted_at: string;
  commit: string;
  is_imported: boolean;
}

interface FoundModel {
  suite: string;
  model: string;
  case?: string;
}

interface UsageShare {
  name: string;
  card_seconds: number;
  jobs: number;
  waiting_seconds: number;
  longest_wait_seconds: number;
  idle_seconds?: number;
}

interface Paged {
  next_page_token: string;
}

interface Responses {
  AcceptResults: {
    expectations: Expectation[];
    total: number;
    lost: number;
    slowdowns: number;
    left_for_admin: number;
    is_baseline: boolean;
  };
  BisectJob: { job: Job };
  CancelJob: { job: Job };
  CompareJobs: Paged & {
    changes: Change[];
    geomeans: Geomean[];
    compared: number;
    params: Difference[];
    versions: Difference[];
  };
  DrainAgent: unknown;
  GetCaller: Caller;
  GetHistory: { series: Series[] };
  GetJob: { job: Job };
  GetUsage: {
    since: string;
    until: string;
    by_token: UsageShare[];
    by_job_name: UsageShare[];
    by_card_model: UsageShare[];
  };
  ListAgents: Paged & { agents: Agent[] };
  ListAttempts: Paged & { attempts: Attempt[] };
  ListCauses: { causes: Cause[]; total: number; tasks_still_failing: number };
  ListExpectations: Paged & { expectations: Expectation[] };
  ListJobs: Paged & { jobs: Job[] };
  ListNightlies: { nightlies: Nightly[] };
  ListPools: { pools: PoolStatus[] };
  ListResults: Paged & { results: Result[] };
  ListTasks: Paged & { tasks: Task[] };
  OpenDashboard: { secret: string; expires_at: string };
  ReadArtifact: { data: string };
  ReadLog: { data: string; complete: boolean; size: string };
  RerunJob: { job: Job };
  RestoreDevice: unknown;
  ResumeAgent: unknown;
  SearchFarm: { jobs: FoundJob[]; commits: FoundJob[]; models: FoundModel[]; cases: FoundModel[]; agents: string[] };
}
