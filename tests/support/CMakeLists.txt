rdmatgt_library(test_support SOURCES fake_channel.cpp memory_store.cpp sysfs_tree.cpp PUBLIC rdmatgt_base)
