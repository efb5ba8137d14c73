// Runs before each page, and lets a test move the page's time.
(() => {
  const [set, clear, now] = [setTimeout, clearTimeout, Date.now];
  const pending = new Map();
  let ahead = 0;
  Date.now = () => now() + ahead;
  window.clearTimeout = (id) => {
    pending.delete(id);
    clear(id);
  };
  const fire = (id) => {
    const timer = pending.get(id);
    clearTimeout(id);
    timer?.callback();
  };
  window.setTimeout = (callback, delay = 0) => {
    const id = set(() => fire(id), delay);
    pending.set(id, { callback, delay });
    return id;
  };
  window.endTimersUpTo = (milliseconds) => {
    for (const [id, { delay }] of [...pending]) if (delay <= milliseconds) fire(id);
  };
  window.moveClock = (milliseconds) => {
    ahead += milliseconds;
    endTimersUpTo(milliseconds);
  };
})();
