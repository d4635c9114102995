thaw_tests(api thaw::thaw)
# The oldest standard that the public header promises.
set_target_properties(api_test PROPERTIES CXX_STANDARD 17)
