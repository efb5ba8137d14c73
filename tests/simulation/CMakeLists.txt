harrow_target(
  harrow-simulation O1 PROGRAM
  SOURCES agent.cc connection.cc coordinator.cc ledger.cc main.cc referee.cc scenario.cc simulation.cc world.cc
  LINKS coordinator_engine)
