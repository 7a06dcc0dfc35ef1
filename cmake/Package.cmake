install(TARGETS rackform)
